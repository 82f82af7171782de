"""Where things are in an output folder."""

# In the output folder.
RUN_JSON = "run.json"
"""Removed before any other file changes and written last, so it is present only beside what it describes."""
REPORT = "report.html"
STORE = "store"

# In the store.
DATABASE = "store.sqlite"
WAL, JOURNAL = f"{DATABASE}-wal", f"{DATABASE}-journal"
PINS = "pins.json"
TAKES = "takes"
SCRATCH = "scratch"
"""Files are written here, and moved into place once they are complete."""
REPLACED = "replaced"
"""Outputs that someone edited are moved here, rather than overwritten."""
DAMAGED = "damaged"
"""A damaged database is moved here when it is rebuilt."""


def take_path(key: str) -> str:
    """The path of a take's audio, relative to the store."""
    return f"{TAKES}/{key[:2]}/{key}.flac"
