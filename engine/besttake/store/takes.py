"""Takes and verdicts by key."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from besttake.audio.edit import join
from besttake.audio.encode import from_bytes
from besttake.audio.sound import Audio
from besttake.errors import BesttakeError
from besttake.keys import digest
from besttake.store.database import SCRATCH
from besttake.store.files import stage
from besttake.takes import Flag, Order, Take


class TakeStore:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder = folder
        self._database = database

    def forget_errors(self) -> None:
        """An engine's crash may have been the machine's fault, so each run tries those takes once more."""
        with self._database:
            self._database.execute("DELETE FROM takes WHERE flag = ?", [Flag.ERROR.value])

    def is_empty(self) -> bool:
        return not self._database.execute("SELECT 1 FROM verdicts").fetchone()

    def find(self, key: str, order: Order) -> Take | None:
        query = "SELECT flag, audio_sha256, seconds FROM takes WHERE key = ?"
        row = self._database.execute(query, [key]).fetchone()
        return row and Take(key, order, row[0] and Flag(row[0]), *row[1:])

    def add(self, takes: Mapping[str, tuple[Flag | None, bytes | None, float | None]]) -> None:
        """Flag, audio and seconds. A broken take has no audio, but its row saves making it again."""
        # The audio goes first: a kill in between leaves a spare file, never a row without one. It is not
        # flushed to the disk, since what a power cut damages is found by its hash and made again.
        for key, (_, flac, _) in takes.items():
            if flac:
                path = self._path(key)
                path.parent.mkdir(parents=True, exist_ok=True)
                stage(flac, self._folder / SCRATCH).replace(path)
        with self._database:
            rows = [(key, flag, flac and digest(flac), length) for key, (flag, flac, length) in takes.items()]
            self._database.executemany("REPLACE INTO takes VALUES (?, ?, ?, ?)", rows)

    def flac(self, take: Take) -> bytes | None:
        """`None` if the file has been deleted, damaged or replaced."""
        try:
            data = self._path(take.key).read_bytes()
        except FileNotFoundError:
            return None
        return data if digest(data) == take.audio_sha256 else None

    def audio(self, take: Take) -> Audio:
        """Of a take that this run has already found whole. Any thread may call it."""
        if flac := self.flac(take):
            return from_bytes(flac)
        raise BesttakeError(
            f"{self._path(take.key)}: lost during the run. Repeat the command to make it again."
        )

    def joined(self, takes: Sequence[Take], pauses_s: Sequence[float]) -> Audio:
        return join([self.audio(take) for take in takes], pauses_s)

    def verdict(self, judge: str, subject: str) -> bytes | None:
        query = "SELECT value FROM verdicts WHERE judge = ? AND subject = ?"
        row = self._database.execute(query, [judge, subject]).fetchone()
        return row and row[0]

    def add_verdicts(self, judge: str, values: Mapping[str, bytes]) -> None:
        with self._database:
            rows = [(judge, subject, value) for subject, value in values.items()]
            self._database.executemany("REPLACE INTO verdicts VALUES (?, ?, ?)", rows)

    def copy_records(self, path: Path) -> None:
        """Write the takes' rows and the verdicts, but no audio, to a new file."""
        with closing(sqlite3.connect(path)) as copy:
            self._database.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def recall(self, path: Path) -> None:
        """Take in what `copy_records` wrote."""
        with (
            closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as copy,
            self._database,
        ):
            self._database.executemany(
                "REPLACE INTO takes VALUES (?, ?, ?, ?)", copy.execute("SELECT * FROM takes")
            )
            self._database.executemany(
                "REPLACE INTO verdicts VALUES (?, ?, ?)", copy.execute("SELECT * FROM verdicts")
            )

    def settle(self, takes: Iterable[Take], kept: Collection[Take] = ()) -> None:
        """Note that a search is done with these takes. One that any search has ever kept stays kept."""
        query = (
            "INSERT INTO fates VALUES (?, ?) ON CONFLICT DO UPDATE SET kept = 1 WHERE excluded.kept > kept"
        )
        with self._database:
            self._database.executemany(query, [(take.key, take in kept) for take in takes])

    def losers(self) -> Iterator[Path]:
        """Where their audio is, or was. A take whose search has not ended is not among them."""
        return (self._path(key) for (key,) in self._database.execute("SELECT key FROM fates WHERE NOT kept"))

    def _path(self, key: str) -> Path:
        return self._folder / take_path(key)


def take_path(key: str) -> str:
    """Relative to the store."""
    return f"takes/{key[:2]}/{key}.flac"
