"""Store takes and judges' verdicts by key: rows in the database, and each take's audio as a FLAC file."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from besttake.atomic import write_scratch_file
from besttake.audio.edit import join
from besttake.audio.encode import from_bytes
from besttake.audio.sound import Audio
from besttake.errors import BesttakeError
from besttake.keys import digest
from besttake.store.layout import SCRATCH, take_path
from besttake.store.schema import TABLES
from besttake.takes import Flag, Take

TakeFacts = tuple[Flag | None, str | None, float | None]
"""A take's flag, the hash of its audio and its length, as `Take` has them."""


class TakeStore:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._folder, self._database = folder, database

    def forget_errors(self) -> None:
        """An engine's crash may have been the machine's fault, so each run tries those takes once more."""
        with self._database:
            self._database.execute("DELETE FROM takes WHERE flag = ?", [Flag.ERROR.value])

    def is_empty(self) -> bool:
        """Whether nothing has been judged yet."""
        return not self._database.execute("SELECT 1 FROM verdicts").fetchone()

    def find(self, key: str) -> TakeFacts | None:
        query = "SELECT flag, audio_sha256, seconds FROM takes WHERE key = ?"
        row = self._database.execute(query, [key]).fetchone()
        return row and (row[0] and Flag(row[0]), *row[1:])

    def add(self, takes: Mapping[str, tuple[Flag | None, bytes | None, float | None]]) -> None:
        """By key: the flag, FLAC and seconds. A broken take has no audio, but its row saves a retry."""
        # The audio goes first: a kill in between leaves a spare file, never a row without one. It is not
        # flushed to the disk, since what a power cut damages is found by its hash and made again.
        for key, (_, flac, _) in takes.items():
            if flac:
                path = self._path(key)
                path.parent.mkdir(parents=True, exist_ok=True)
                write_scratch_file(flac, self._folder / SCRATCH).replace(path)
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
        """For a take whose file this run has already found intact. Any thread may call it."""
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

    def forget_verdicts(self, judge: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM verdicts WHERE judge = ?", [judge])

    def export_records(self, path: Path) -> None:
        """Write the takes' rows and the verdicts, but no audio and no job, to a new file."""
        with closing(sqlite3.connect(path)) as copy, copy:
            for table in ("takes", "verdicts"):
                copy.execute(f"CREATE TABLE {table} {TABLES[table]}")
            copy_rows(self._database, copy, "takes", "verdicts")

    def import_records(self, path: Path) -> None:
        """Add the rows of a file that `export_records` wrote."""
        address = f"{path.resolve().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as copy, self._database:
            copy_rows(copy, self._database, "takes", "verdicts")

    def record_kept(self, takes: Iterable[Take], kept: Collection[Take] = ()) -> None:
        """Record which of a finished search's takes were kept. One that was ever kept stays kept."""
        query = (
            "INSERT INTO fates VALUES (?, ?) ON CONFLICT DO UPDATE SET kept = 1 WHERE excluded.kept > kept"
        )
        with self._database:
            self._database.executemany(query, [(take.key, take in kept) for take in takes])

    def losing_take_paths(self) -> Iterator[Path]:
        """The audio files, present or pruned, of the takes that finished searches did not keep."""
        return (self._path(key) for (key,) in self._database.execute("SELECT key FROM fates WHERE NOT kept"))

    def _path(self, key: str) -> Path:
        return self._folder / take_path(key)


def copy_rows(source: sqlite3.Connection, target: sqlite3.Connection, *tables: str) -> None:
    """Copy the rows that fit the target's tables, and that it lacks."""
    for table in tables:
        rows = source.execute(f"SELECT * FROM {table}")
        target.executemany(
            f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(rows.description))})", rows
        )
