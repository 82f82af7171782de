"""Kokoro-82M, fitted to a voice. It comes to resemble the speaker; it does not copy them."""
