"""Read HTML, for texts and for books."""
