"""From a book's file to its chapters and lines. Each format's reader gives the same draft of blocks."""
