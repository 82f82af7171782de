"""The files that users read or play: a run's tables and report, a single audio file, and slices."""
