"""Read users' files: plain text, manifests, tables, subtitles, web pages and lexicons."""
