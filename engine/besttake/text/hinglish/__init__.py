"""Hindi that is typed in Roman letters, and the English in it, as Devanagari."""
