"""Write into the output folder, keeping a ledger so that no one else's files are replaced or removed."""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from besttake.errors import InputError
from besttake.store.database import SCRATCH
from besttake.store.files import digest, write_whole

STORE = "store"
RECORD = "run.json"
"""Removed before any other file changes and written last, so it is present only beside what it describes."""


class Outputs:
    """Names are relative to the output folder, with forward slashes."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._database = database
        self._current: set[str] = set()

    def claim(self, names: Iterable[str]) -> None:
        """Refuse, before any work is done, to write over someone else's file."""
        for name in names:
            path = self.folder / name
            blocker = path.parent if path.parent.is_file() else path
            if os.path.lexists(blocker) and not self._digests(name):
                raise InputError(
                    f"{blocker}: in the way, and this folder's store did not write it. "
                    "Move it, or choose another --out."
                )

    def write(self, name: str, data: bytes) -> None:
        self._current.add(name)
        path = self.folder / name
        if path.is_file() and path.read_bytes() == data:
            return
        (self.folder / RECORD).unlink(missing_ok=True)
        # The ledger goes first, and keeps the old content's row until the new content is in place.
        with self._database:
            self._database.execute("REPLACE INTO outputs VALUES (?, ?)", [name, digest(data)])
        write_whole(path, data, self.folder / STORE / SCRATCH)
        with self._database:
            self._database.execute("DELETE FROM outputs WHERE path = ? AND sha256 != ?", [name, digest(data)])

    def remove_stale(self) -> None:
        """Remove what earlier runs wrote and this one has not. A file that was since edited stays."""
        known = {name for (name,) in self._database.execute("SELECT path FROM outputs")}
        for name in sorted(known - self._current - {RECORD}):
            path = self.folder / name
            (self.folder / RECORD).unlink(missing_ok=True)
            if self.is_intact(name):
                path.unlink()
                with suppress(OSError):  # The folder still holds other files.
                    path.parent.rmdir()
            with self._database:
                self._database.execute("DELETE FROM outputs WHERE path = ?", [name])

    def is_intact(self, name: str) -> bool:
        """Whether the file is there, just as besttake wrote it."""
        path = self.folder / name
        return path.is_file() and digest(path.read_bytes()) in self._digests(name)

    def _digests(self, name: str) -> set[str]:
        return {row[0] for row in self._database.execute("SELECT sha256 FROM outputs WHERE path = ?", [name])}
