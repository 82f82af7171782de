"""Open a store: its folder, its lock and its SQLite file."""

import os
import shutil
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from besttake.errors import BesttakeError, InputError, OnWarning, first_line, is_out_of_room, writing_to
from besttake.store.layout import DATABASE, REVIEW, SCRATCH, TAKES
from besttake.store.repair.detect import file_damage, is_malformed, table_damage
from besttake.store.repair.rebuild import rebuild_database
from besttake.store.repair.sqlite_format import read_header_fields
from besttake.store.schema import FORMAT, SCHEMA, Purpose

_LOCK = "besttake.lock"
_HOLDER = "besttake.holder"
"""Names the process that holds the lock, for the message that another gets."""


class StoreInUseError(BesttakeError):
    """Another process holds the store's lock."""


class DamagedStoreError(BesttakeError):
    """The store was opened only to read. Opening it to write would rebuild it."""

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
    warn: OnWarning | None = None,
) -> Iterator[sqlite3.Connection]:
    """Lock the store in `folder` and connect to its database.

    Opening it only to read writes nothing, and so works on a full disk. Opening it to write rebuilds it if
    it is damaged. The rebuild is reported to `warn` or, if there is none, raised as an error afterwards.
    """
    try:
        with writing_to(folder), _locked(folder):
            if isinstance(database := _connect(folder), str):
                _rebuild(folder, database, to_write, purpose, warn)
                if isinstance(database := _connect(folder), str):
                    raise DamagedStoreError(folder, database)
            with closing(database):
                (version,) = database.execute("PRAGMA user_version").fetchone()
                (found,) = database.execute("PRAGMA application_id").fetchone()
                if version:
                    _check_format_and_purpose(folder, version, found, purpose)
                elif to_write:
                    database.execute(f"PRAGMA application_id = {purpose}")
                if to_write:
                    _prepare_to_write(folder, database)
                if to_write or version:
                    yield database
                else:  # A run was killed before it had made its tables.
                    with closing(sqlite3.connect(":memory:")) as empty:
                        empty.executescript(SCHEMA)
                        yield empty
    except sqlite3.DatabaseError as error:
        raise _user_error(error, folder) from error


def _connect(folder: Path) -> sqlite3.Connection | str:
    """The connection or, if the database is damaged, a description of the damage."""
    if damage := file_damage(folder):
        return damage
    with ExitStack() as stack:
        database = stack.enter_context(closing(sqlite3.connect(folder / DATABASE)))
        # Held exclusively, a write-ahead log needs no shared memory, which network file systems lack.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if damage := table_damage(folder, database):
            return damage
        stack.pop_all()
    return database


def _prepare_to_write(folder: Path, database: sqlite3.Connection) -> None:
    """Create any missing tables, and empty the scratch folder of what a killed run left."""
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
    database.executescript(SCHEMA)
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    (folder / SCRATCH).mkdir()


def _rebuild(folder: Path, damage: str, to_write: bool, purpose: Purpose, warn: OnWarning | None) -> None:
    version, found = read_header_fields(folder) or (FORMAT, _guess_purpose(folder, purpose))
    _check_format_and_purpose(folder, version, found, purpose)
    if not to_write:
        raise DamagedStoreError(folder, damage)
    message = f"{folder / DATABASE} was damaged ({damage}). {rebuild_database(folder, purpose)}"
    if warn is None:
        raise BesttakeError(f"{message} Repeat the command.")
    warn(message)


def _guess_purpose(folder: Path, asked: Purpose) -> Purpose:
    """From the files that are there, for a database whose header is lost."""
    if (folder / TAKES).exists() or (folder / REVIEW).exists():
        return Purpose.RUN
    return Purpose.TRAINING_SET if (folder.parent / "set.json").exists() else asked


def _check_format_and_purpose(folder: Path, version: int, found: int, purpose: Purpose) -> None:
    if version > FORMAT:
        raise InputError(
            f"{folder}: written by a newer besttake (format {version}; this one reads {FORMAT}). "
            "Upgrade besttake, or choose another --out."
        )
    if found != purpose:
        held = Purpose(found).name.lower().replace("_", " ") if found in list(Purpose) else "store"
        raise InputError(f"{folder.parent}: it is the folder of an earlier {held}. Choose another.")


def _user_error(error: sqlite3.DatabaseError, folder: Path) -> BesttakeError:
    if is_malformed(error):
        return DamagedStoreError(folder, first_line(error))
    if is_out_of_room(error):
        return BesttakeError(
            f"{folder / DATABASE}: {error}. "
            "Finished work is kept: make room on that disk and repeat the command."
        )
    return BesttakeError(
        f"{folder / DATABASE}: {error}. Check that its disk is healthy and can be written, "
        "and repeat the command; otherwise choose another --out."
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
