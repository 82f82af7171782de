"""Lines, their chunks, their spoken forms, and error rates against a transcript."""
