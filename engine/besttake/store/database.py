"""Open a store: its folder, its lock and its SQLite file."""

import os
import shutil
import socket
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from besttake.atomic import move_into_place
from besttake.errors import BesttakeError, InputError, OnWarning, ignore, is_out_of_room, writing_to
from besttake.keys import file_digest
from besttake.store.layout import DAMAGED, DATABASE, JOURNAL, SCRATCH, STORE, TAKES, WAL
from besttake.store.lines import DamagedRecordError, FinishedLines
from besttake.store.migrate import migrate, remove_migrated_files
from besttake.store.outputs import Outputs
from besttake.store.overrides import Override, read_overrides
from besttake.store.rebuild import is_damage, rebuild, sound_format
from besttake.store.schema import FORMAT, Purpose, creation_script
from besttake.store.takes import TakeStore

_LOCK = "besttake.lock"
_HOLDER = "besttake.holder"
"""Names the process that holds the lock, for the message that another gets."""
_EXCLUSIVE = "PRAGMA locking_mode = EXCLUSIVE"
"""Held so, a write-ahead log needs no shared memory, which network file systems lack."""
_SUSPECT = "besttake.damaged"
"""Left by a command that met a record which it could not read, so that the next run rebuilds the store."""


class StoreUnavailableError(BesttakeError):
    """Another process holds the store's lock, or it is damaged and was not opened to be rebuilt."""


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection, warn: OnWarning) -> None:
        self.folder, self.database = folder, database
        self.takes, self.lines = TakeStore(folder, database), FinishedLines(database)
        self.outputs = Outputs(folder, database, warn)

    @cached_property
    def overrides(self) -> dict[str, Override]:
        return read_overrides(self.folder, self.lines)


@contextmanager
def open_store(
    out: Path, warn: OnWarning = ignore, purpose: Purpose = Purpose.RUN, read_only: bool = False
) -> Iterator[Store]:
    """Lock an output folder's store, and migrate or rebuild it if need be.

    Opening it only to read changes nothing, so works on a full disk. An absent store reads as empty.
    """
    folder = out / (".besttake" if purpose is Purpose.SLICES else STORE)
    if not (folder / DATABASE).exists() and {entry.name for entry in folder.glob("*")} - {_LOCK, _HOLDER}:
        raise InputError(f"{folder}: this folder is not a besttake store. Move it, or choose another --out.")
    try:
        with writing_to(folder), ExitStack() as stack:
            if not read_only or (folder / DATABASE).exists():
                stack.enter_context(_locked(folder, read_only))
            database = _connect_to_read(folder, purpose) if read_only else _connect(folder, purpose, warn)
            yield Store(folder, stack.enter_context(closing(database)), warn)
    except (sqlite3.DatabaseError, DamagedRecordError) as error:
        if is_damage(error):
            with suppress(OSError):
                (folder / _SUSPECT).touch()
            raise _damaged(folder) from error
        way_out = "make room on that disk" if is_out_of_room(error) else "check that its disk can be written,"
        message = f"{folder / DATABASE}: {error}. Finished work is kept: {way_out} and repeat the command."
        raise BesttakeError(message) from error


def open_finished(
    out: Path, warn: OnWarning = ignore, read_only: bool = False
) -> AbstractContextManager[Store]:
    """For a command that works on a run's folder. One that has no store is refused."""
    if not (out / STORE / DATABASE).is_file():
        raise InputError(f"{out}: not the output folder of a run. Give the folder that --out named.")
    return open_store(out, warn, read_only=read_only)


def check_folder(out: Path, names: Collection[str], purpose: Purpose = Purpose.RUN) -> None:
    """Refuse names that cannot be written there. A store that cannot be read now is checked later."""
    with suppress(StoreUnavailableError), open_store(out, purpose=purpose, read_only=True) as store:
        store.outputs.claim(names)


def _connect(folder: Path, purpose: Purpose, warn: OnWarning) -> sqlite3.Connection:
    path, scratch_file = folder / DATABASE, folder / SCRATCH / DATABASE
    with closing(_existing(folder, read_only=False)) as old:
        version = _format_of(folder, old, purpose)
        if version not in (0, FORMAT):
            _empty(scratch_file.parent)
            with closing(sqlite3.connect(scratch_file)) as new:
                new.executescript(creation_script(purpose))
                if version:
                    migrate(folder, old, new)
                else:
                    saved = rebuild(folder, old, new)
    if version is None:
        aside = folder / DAMAGED / file_digest(path)[:8]
        aside.mkdir(parents=True, exist_ok=True)
        for file in filter(Path.exists, (path, folder / WAL, folder / JOURNAL)):
            shutil.copyfile(file, aside / file.name)
        aside.parent.touch()  # Files older than this may have lost their rows in the ledger.
        warn(f"{path} was damaged, and is now in {aside}. It was rebuilt ({saved}).")
    if version not in (0, FORMAT):
        for name in (WAL, JOURNAL):  # SQLite would apply them to the new file.
            (folder / name).unlink(missing_ok=True)
        move_into_place(scratch_file, path)
        (folder / _SUSPECT).unlink(missing_ok=True)
        remove_migrated_files(folder)
    database = sqlite3.connect(path)
    database.executescript(f"{_EXCLUSIVE}; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    if version == 0:
        database.executescript(creation_script(purpose))
    _empty(scratch_file.parent)
    return database


def _connect_to_read(folder: Path, purpose: Purpose) -> sqlite3.Connection:
    with ExitStack() as stack:
        old = stack.enter_context(closing(_existing(folder, read_only=True)))
        if (version := _format_of(folder, old, purpose)) is None:
            raise _damaged(folder)
        if version == FORMAT:
            stack.pop_all()
            return old
        new = sqlite3.connect(":memory:")
        new.executescript(creation_script(purpose))
        if version:
            migrate(folder, old, new, read_only=True)
        return new


def _existing(folder: Path, read_only: bool) -> sqlite3.Connection:
    """SQLite would take an empty file for a new one. A reader relies on the store's own lock."""
    if not (folder / DATABASE).is_file() or not (folder / DATABASE).stat().st_size:
        return sqlite3.connect(":memory:")
    no_locks = "win32-none" if os.name == "nt" else "unix-none"
    options = f"mode=ro&vfs={no_locks}" if (folder / WAL).exists() else "immutable=1"
    database = sqlite3.connect(f"{(folder / DATABASE).resolve().as_uri()}?{options * read_only}", uri=True)
    database.execute(_EXCLUSIVE)
    return database


def _format_of(folder: Path, database: sqlite3.Connection, purpose: Purpose) -> int | None:
    """0 for a store that is yet to be made, and `None` for a damaged one."""
    version, found = sound_format(folder, database)
    if version is None:  # Its header may be lost, so the files tell whose it is.
        is_set = (folder.parent / "set.json").exists()
        found = Purpose.RUN if (folder / TAKES).exists() else Purpose.TRAINING_SET if is_set else purpose
    if version and version > FORMAT:
        raise InputError(
            f"{folder}: written by a newer besttake (format {version}; this one reads {FORMAT}). "
            "Upgrade besttake, or choose another --out."
        )
    if version != 0 and found != purpose:
        held = Purpose(found).name.lower().replace("_", " ") if found in list(Purpose) else "store"
        raise InputError(f"{folder.parent}: it is the folder of an earlier {held}. Choose another.")
    return None if (folder / _SUSPECT).exists() else version


def _damaged(folder: Path) -> StoreUnavailableError:
    return StoreUnavailableError(
        f"{folder / DATABASE}: damaged. Repeat the run, which rebuilds it and saves its takes and pins."
    )


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


@contextmanager
def _locked(folder: Path, read_only: bool) -> Iterator[None]:
    """The operating system holds the lock, so it ends with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder.parent}: cannot be written ({error.strerror}). Choose another --out."
        ) from None
    lock, holder = FileLock(folder / _LOCK), folder / _HOLDER
    try:
        lock.acquire(blocking=False)
    except Timeout:
        who = (holder.exists() and holder.read_text()) or "another process"
        raise StoreUnavailableError(
            f"{folder.parent} is in use by {who}. Wait for it, or choose another --out."
        ) from None
    with ExitStack() as stack:
        stack.callback(lock.release)
        if not read_only:
            stack.callback(holder.unlink, missing_ok=True)
            with suppress(OSError):  # On a full disk, the holder goes unnamed.
                holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        yield
