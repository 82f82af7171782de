"""Detect a damaged database, and rebuild it from whatever can still be read."""
