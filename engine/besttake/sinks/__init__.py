"""Where speech goes: a folder of WAVs or a book, with their tables and report; a single file; and slices."""
