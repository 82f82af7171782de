"""From a book's takes to an M4B, MP3 chapters and subtitles."""
