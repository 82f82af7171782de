"""Write into the output folder, keeping a ledger so that no one else's files are replaced or removed."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from besttake.atomic import move_into_place, set_aside, write_scratch_file
from besttake.audio.decode import is_synthetic
from besttake.errors import InputError, OnWarning, in_the_way, listed
from besttake.keys import digest, file_digest
from besttake.store.layout import DAMAGED, REPLACED, RUN_JSON, SCRATCH

MAX_NAME_BYTES = 255
AUDIO_SUFFIXES = (".wav", ".mp3", ".m4b")


def is_foreign(path: Path, is_in_ledger: bool | None = None) -> bool:
    """Whether it holds anything that besttake did not write. Where no ledger can say, its tag does."""
    if not path.is_file():
        return os.path.lexists(path)
    return path.stat().st_size > 0 and not (is_synthetic(path) if is_in_ledger is None else is_in_ledger)


class Outputs:
    """The files that besttake writes in one output folder.

    The ledger holds each file's name and hash, which tell besttake's own files from edited and foreign ones.
    A command calls `claim` first, then `write`, `place` or `keep` for each file, and `remove_stale` last.
    Names are relative to the output folder, with forward slashes.
    """

    def __init__(self, store: Path, database: sqlite3.Connection, warn: OnWarning) -> None:
        self.folder, self.scratch = store.parent, store / SCRATCH
        self._store, self._database, self._warn = store, database, warn
        self._unused = {name for (name,) in database.execute("SELECT path FROM outputs")}
        """What earlier runs wrote, less what this one has written or kept."""
        self._archives = {name for name in self._unused if name.endswith(".zip")}

    def claim(
        self, names: Collection[str], inputs: Iterable[Path] = (), may_replace: bool | None = None
    ) -> None:
        """Refuse, before any work is done, to write over someone else's file or the job's own input.

        `may_replace` is for a command whose `--replace` overrules that.
        """
        paths = {name: self.folder / name for name in names}
        for parent in sorted({parent for path in (self.scratch, *paths.values()) for parent in path.parents}):
            if os.path.lexists(parent) and not parent.is_dir():
                raise in_the_way(parent)
        for name, path in paths.items():
            if len(os.fsencode(path.name)) > MAX_NAME_BYTES:
                raise InputError(f"{path}: too long for a file name. Give it a shorter voice or id.")
            if is_foreign(path, self._is_listed(name)) and not (may_replace and path.is_file()):
                raise in_the_way(path, may_replace is False and path.is_file())
        for path in inputs:
            whole, root = path.resolve(), self.folder.resolve()
            if whole.is_relative_to(root) and self._digests(whole.relative_to(root).as_posix()):
                raise InputError(
                    f"{path}: an earlier run's output, which this one would replace or remove. "
                    "Copy it elsewhere, or choose another --out."
                )

    def write(self, name: str, data: bytes) -> None:
        """A file that already has these bytes is not touched."""
        if not self.holds(name, digest(data)):
            self.place(name, write_scratch_file(data, self.scratch))

    def holds(self, name: str, sha256: str) -> bool:
        """Whether the file is there with that hash. If so it is kept, and the ledger is put right."""
        path = self.folder / name
        if not path.is_file() or file_digest(path) != sha256:
            return False
        self.keep(name)
        if self._digests(name) != {sha256}:
            self._record(name, sha256, lambda: None)
        return True

    def keep(self, name: str) -> None:
        """Count an earlier run's file as this run's, so that it is not removed as stale."""
        self._unused.discard(name)

    def keep_if_listed(self, name: str, sha256: str | None) -> bool:
        """As `keep`. Returns whether it was written with that hash and is there, edited or not."""
        self.keep(name)
        return self._digests(name) == {sha256} and (self.folder / name).exists()

    def place(self, name: str, scratch_file: Path, is_extra: bool = False) -> None:
        """As `write`, for a file that is ready. `run.json` stays if it does not describe it: `is_extra`."""
        path, sha256 = self.folder / name, file_digest(scratch_file)
        if self.holds(name, sha256):
            scratch_file.unlink()
            return
        self.keep(name)
        if not is_extra:
            self._remove_run_json()
            if sha256 not in self._digests(name):
                self._remove_archives_of(name)
        self._set_aside_if_changed(name)
        self._record(name, sha256, lambda: move_into_place(scratch_file, path))

    def remove_stale(self, is_meant: Callable[[str], object] = lambda name: name != RUN_JSON) -> list[Path]:
        """Remove what earlier runs wrote and this one has not, unless it has been edited."""
        stale = [name for name in sorted(self._unused) if is_meant(name) and not name.endswith(".zip")]
        removed = []
        for name in stale:
            if self.is_intact(name):
                self._remove_run_json()
                self._remove_archives_of(name)
                removed.append(self.folder / name)
            self._remove(name)
        return removed

    def warn_of_removal(self, removed: list[Path]) -> None:
        if removed:
            self._warn(f"Removed {listed(removed, 1)}, which this job does not have.")

    def is_intact(self, name: str) -> bool:
        """Whether the file is there, just as besttake wrote it."""
        path = self.folder / name
        return path.is_file() and file_digest(path) in self._digests(name)

    def _is_listed(self, name: str) -> bool | None:
        """`None` for audio that is older than a rebuilt ledger. Any other file that old is taken for ours."""
        if self._digests(name):
            return True
        with suppress(OSError):
            if (self.folder / name).stat().st_mtime_ns <= (self._store / DAMAGED).stat().st_mtime_ns:
                return None if name.endswith(AUDIO_SUFFIXES) else True
        return False

    def _set_aside_if_changed(self, name: str) -> None:
        path = self.folder / name
        if path.is_file() and path.stat().st_size and not self.is_intact(name):
            aside = set_aside(path, self._store / REPLACED)
            self._warn(f"{path} may have been changed since it was written, so it is now at {aside}.")

    def _record(self, name: str, sha256: str, move: Callable[[], None]) -> None:
        """The new hash is safe from a power cut before the file moves, and the old one stays until it has."""
        self._database.commit()
        self._database.execute("PRAGMA synchronous = FULL")
        with self._database:
            self._database.execute("REPLACE INTO outputs VALUES (?, ?)", [name, sha256])
        self._database.execute("PRAGMA synchronous = NORMAL")
        move()
        with self._database:
            self._database.execute("DELETE FROM outputs WHERE path = ? AND sha256 != ?", [name, sha256])

    def _remove_run_json(self) -> None:
        if (self.folder / RUN_JSON).exists() and self._is_listed(RUN_JSON):
            self._set_aside_if_changed(RUN_JSON)
            (self.folder / RUN_JSON).unlink(missing_ok=True)

    def _remove_archives_of(self, name: str) -> None:
        """Remove the zips of this file's language, which are now out of date and might be handed in."""
        for archive in sorted(self._archives):
            if archive.endswith(f"_{PurePosixPath(name).parent}.zip"):
                self._archives.remove(archive)
                if os.path.lexists(self.folder / archive):
                    outcome = "was removed" if self._remove(archive) else "should not be handed in"
                    self._warn(f"{self.folder / archive} is out of date, and {outcome}. Pack again.")

    def _remove(self, name: str) -> bool:
        """Returns whether the file is gone. An edited one stays."""
        path = self.folder / name
        if self.is_intact(name):
            path.unlink()
            with suppress(OSError):  # The folder still holds other files.
                path.parent.rmdir()
        if is_gone := not os.path.lexists(path):
            with self._database:
                self._database.execute("DELETE FROM outputs WHERE path = ?", [name])
        return is_gone

    def _digests(self, name: str) -> set[str]:
        return {row[0] for row in self._database.execute("SELECT sha256 FROM outputs WHERE path = ?", [name])}
