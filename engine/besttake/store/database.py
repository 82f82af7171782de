"""Open a store: its folder, its lock and its SQLite file."""

import os
import shutil
import socket
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from besttake.disks import is_out_of_room, other_full_disk
from besttake.errors import BesttakeError, InputError, first_line
from besttake.store.layout import DATABASE, REVIEW, SCRATCH, TAKES
from besttake.store.repair.detect import damage_to_file, damage_to_tables, is_malformed
from besttake.store.repair.rebuild import read_marks, salvage
from besttake.store.schema import FORMAT, SCHEMA, Purpose

_LOCK = "besttake.lock"
_HOLDER = "besttake.holder"


class StoreInUseError(BesttakeError):
    pass


class DamagedStoreError(BesttakeError):
    """Opening the store to write rebuilds it."""

    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(
            f"{folder / DATABASE}: damaged ({cause}). "
            "Repeat the run that made this folder, which rebuilds the store and saves its takes."
        )


@contextmanager
def open_database(
    folder: Path,
    to_write: bool = True,
    purpose: Purpose = Purpose.RUN,
    warn: Callable[[str], None] | None = None,
) -> Iterator[sqlite3.Connection]:
    """Opening it only to read takes no room, and so works on a full disk.

    Opening it to write rebuilds it if it is damaged. With no `warn` to say so, an error does, afterwards.
    """
    try:
        with _locked(folder):
            if isinstance(database := _connect(folder), str):
                _rebuild(folder, database, to_write, purpose, warn)
                if isinstance(database := _connect(folder), str):
                    raise DamagedStoreError(folder, database)
            with closing(database):
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version:
                    _check_marks(
                        folder, version, database.execute("PRAGMA application_id").fetchone()[0], purpose
                    )
                if to_write:
                    if not version:
                        database.execute(f"PRAGMA application_id = {purpose}")
                    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
                    database.executescript(SCHEMA)
                    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
                    (folder / SCRATCH).mkdir()
                if to_write or version:
                    yield database
                else:  # A run was killed before it had made its tables.
                    with closing(sqlite3.connect(":memory:")) as empty:
                        empty.executescript(SCHEMA)
                        yield empty
    except sqlite3.DatabaseError as error:
        raise _explained(error, folder) from error


def _connect(folder: Path) -> sqlite3.Connection | str:
    """The database or, if it is damaged, how."""
    if damage := damage_to_file(folder):
        return damage
    with ExitStack() as stack:
        database = stack.enter_context(closing(sqlite3.connect(folder / DATABASE)))
        # Held exclusively, a write-ahead log needs no shared memory, which network file systems lack.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if damage := damage_to_tables(folder, database):
            return damage
        stack.pop_all()
    return database


def _rebuild(
    folder: Path, damage: str, to_write: bool, purpose: Purpose, warn: Callable[[str], None] | None
) -> None:
    _check_marks(folder, *(read_marks(folder) or (FORMAT, _apparent_purpose(folder, purpose))), purpose)
    if not to_write:
        raise DamagedStoreError(folder, damage)
    message = f"{folder / DATABASE} was damaged ({damage}). {salvage(folder, purpose)}"
    if warn is None:
        raise BesttakeError(f"{message} Repeat the command.")
    warn(message)


def _apparent_purpose(folder: Path, asked: Purpose) -> Purpose:
    if (folder / TAKES).exists() or (folder / REVIEW).exists():
        return Purpose.RUN
    return Purpose.TRAINING_SET if (folder.parent / "set.json").exists() else asked


def _check_marks(folder: Path, version: int, found: int, purpose: Purpose) -> None:
    if version > FORMAT:
        raise InputError(
            f"{folder}: written by a newer besttake (format {version}; this one reads {FORMAT}). "
            "Upgrade besttake, or choose another --out."
        )
    if found != purpose:
        held = Purpose(found).name.lower().replace("_", " ") if found in list(Purpose) else "store"
        raise InputError(f"{folder.parent}: it is the folder of an earlier {held}. Choose another.")


def _explained(error: sqlite3.DatabaseError, folder: Path) -> BesttakeError:
    if is_malformed(error):
        return DamagedStoreError(folder, first_line(error))
    way_out = "Check that its disk is sound and can be written"
    if is_out_of_room(error):
        if disk := other_full_disk(error, folder):  # SQLite's temporary tables are not beside the store.
            return disk.full()
        way_out = "If the disk is full, make room, as `besttake prune` does"
    return BesttakeError(
        f"{folder / DATABASE}: {error}. {way_out}, and repeat the command; otherwise choose another --out."
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in folder.iterdir()}
    except OSError as error:
        raise InputError(
            f"{folder.parent}: cannot be written ({error.strerror}). Choose another --out."
        ) from None
    if DATABASE not in names and names - {_LOCK, _HOLDER}:
        raise InputError(f"{folder}: this folder is not a besttake store. Move it, or choose another --out.")
    lock, holder = FileLock(folder / _LOCK), folder / _HOLDER
    try:
        lock.acquire(blocking=False)
    except Timeout:
        who = (holder.exists() and holder.read_text()) or "another process"
        raise StoreInUseError(
            f"{folder.parent} is in use by {who}. Wait for it, or choose another --out."
        ) from None
    try:
        with suppress(OSError):  # On a full disk, the holder goes unnamed.
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
