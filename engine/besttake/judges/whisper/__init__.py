"""Whisper, the content judge."""
