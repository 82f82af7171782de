"""A job checked and counted before any model loads: its assignments, models, presets and estimates."""
