"""Takes and verdicts by key."""

import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path

from besttake.keys import digest
from besttake.store.database import SCRATCH
from besttake.store.files import move_into_place, stage
from besttake.takes import Flag


class TakeStore:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder = folder
        self._database = database
        # An engine's crash may have been the machine's fault, so each run tries those takes once more.
        with database:
            database.execute("DELETE FROM takes WHERE flag = ?", [Flag.ERROR.value])

    def flags(self, keys: Iterable[str]) -> dict[str, Flag | None]:
        """The flag of each of these takes that exists."""
        query = "SELECT key, flag FROM takes WHERE key = ?"
        rows = (row for key in keys for row in self._database.execute(query, [key]))
        return {key: Flag(flag) if flag else None for key, flag in rows}

    def add(self, key: str, flag: Flag | None, flac: bytes | None) -> None:
        """A broken take has no audio, but is remembered so that it is not made again."""
        if flac:
            # The audio goes first: a kill in between leaves a spare file, never a row without one.
            move_into_place(stage(flac, self._folder / SCRATCH), self._path(key))
        with self._database:
            self._database.execute("REPLACE INTO takes VALUES (?, ?, ?)", [key, flag, flac and digest(flac)])

    def flac(self, key: str) -> bytes | None:
        """`None` if the file has been deleted or damaged."""
        try:
            data = self._path(key).read_bytes()
        except FileNotFoundError:
            return None
        query = "SELECT 1 FROM takes WHERE key = ? AND audio_sha256 = ?"
        return data if self._database.execute(query, [key, digest(data)]).fetchone() else None

    def verdicts(self, judge: str, subjects: Iterable[str]) -> dict[str, bytes]:
        """What `judge` has said of those `subjects` that it has met."""
        query = "SELECT subject, value FROM verdicts WHERE judge = ? AND subject = ?"
        return dict(row for subject in subjects for row in self._database.execute(query, [judge, subject]))

    def add_verdicts(self, judge: str, values: Mapping[str, bytes]) -> None:
        with self._database:
            rows = [(judge, subject, value) for subject, value in values.items()]
            self._database.executemany("REPLACE INTO verdicts VALUES (?, ?, ?)", rows)

    def _path(self, key: str) -> Path:
        return self._folder / "takes" / key[:2] / f"{key}.flac"
