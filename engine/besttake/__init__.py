"""Speak every line many times in a given voice, and keep the best take."""
