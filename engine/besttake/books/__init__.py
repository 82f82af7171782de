"""From a book to its lines, and from their takes to an audiobook."""
