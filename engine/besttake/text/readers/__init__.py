"""Read users' files: plain text, manifests, tables, subtitles and lexicons."""
