"""Open a store: its folder, its lock and its SQLite file."""

import os
import shutil
import socket
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from enum import IntEnum
from pathlib import Path

from filelock import FileLock, Timeout

from besttake.errors import BesttakeError, InputError

FORMAT = 1
DATABASE = "store.sqlite"
SCRATCH = "scratch"
_LOCK = "besttake.lock"
_HOLDER = "besttake.holder"

_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS takes (
    key TEXT PRIMARY KEY, flag TEXT, audio_sha256 TEXT, seconds REAL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS wishes (line TEXT PRIMARY KEY, readings INTEGER NOT NULL, pin TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS fates (key TEXT PRIMARY KEY, kept INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verdicts (
    judge TEXT, subject TEXT, value BLOB NOT NULL, PRIMARY KEY (judge, subject)
);
CREATE TABLE IF NOT EXISTS outputs (path TEXT, sha256 TEXT, PRIMARY KEY (path, sha256)) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Purpose(IntEnum):
    """What an output folder holds. Each command would take another's files for its own stale ones."""

    RUN = 0
    TRAINING_SET = 1
    ADAPTED_MODEL = 2


@contextmanager
def open_database(
    folder: Path, to_write: bool = True, purpose: Purpose = Purpose.RUN
) -> Iterator[sqlite3.Connection]:
    """Opening it only to read takes no room, and so works on a full disk."""
    try:
        with _locked(folder), closing(sqlite3.connect(folder / DATABASE)) as database:
            # Held exclusively, a write-ahead log needs no shared memory, which network file systems lack.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise InputError(
                    f"{folder}: written by a newer besttake (format {version}; this one reads {FORMAT}). "
                    "Upgrade besttake, or choose another --out."
                )
            (found,) = database.execute("PRAGMA application_id").fetchone()
            if version and found != purpose:
                held = Purpose(found).name.lower().replace("_", " ") if found in list(Purpose) else "store"
                raise InputError(f"{folder.parent}: it is the folder of an earlier {held}. Choose another.")
            if to_write:
                if not version:
                    database.execute(f"PRAGMA application_id = {purpose}")
                database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
                database.executescript(_SCHEMA)
                shutil.rmtree(folder / SCRATCH, ignore_errors=True)
                (folder / SCRATCH).mkdir()
            yield database
    except sqlite3.DatabaseError as error:
        raise BesttakeError(
            f"{folder / DATABASE}: {error}. If the disk is full, make room, as `besttake prune` does, and "
            "repeat the command; otherwise choose another --out."
        ) from error


@contextmanager
def durably(database: sqlite3.Connection) -> Iterator[None]:
    """A transaction that outlasts a power cut. The others may be rolled back by one, and are only redone."""
    database.execute("PRAGMA synchronous = FULL")
    with database:
        yield
    database.execute("PRAGMA synchronous = NORMAL")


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
        raise BesttakeError(
            f"{folder.parent} is in use by {who}. Wait for it, or choose another --out."
        ) from None
    try:
        with suppress(OSError):  # On a full disk, the holder goes unnamed.
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        yield
    finally:
        holder.unlink(missing_ok=True)
        lock.release()
