"""Tell which disk is full: the cache's, the models' and the temporary one need not be the output's."""

import errno
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from besttake.errors import BesttakeError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEARLY_NONE_BYTES = 1 << 20


class DiskFullError(BesttakeError):
    """Its message names the disk."""


@dataclass(frozen=True)
class Disk:
    folder: Path
    role: str
    way_out: str

    def full(self) -> DiskFullError:
        return DiskFullError(
            f"{self.folder}: the {self.role} disk is full. Make room there, or {self.way_out}, "
            "and repeat the command."
        )


def cache_disk() -> Disk:
    return Disk(user_cache_path("besttake"), "cache", "set XDG_CACHE_HOME to another")


def temporary_disk() -> Disk:
    return Disk(Path(tempfile.gettempdir()), "temporary", "set TMPDIR to another")


def model_disk() -> Disk:
    from huggingface_hub import constants

    return Disk(Path(constants.HF_HUB_CACHE), "model cache's", "set HF_HUB_CACHE to another")


def is_out_of_room(error: BaseException | None) -> bool:
    """Whether it, or what caused it, is a full disk or quota."""
    if error is None:
        return False
    return (
        getattr(error, "errno", None) in _NO_ROOM
        # SQLite reports a quota as a write that failed.
        or getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
        # Libraries in other languages pass on only the system's words.
        or any(os.strerror(number) in str(error) for number in _NO_ROOM)
        or is_out_of_room(error.__cause__ or error.__context__)
    )


def other_full_disk(error: BaseException, folder: Path) -> Disk | None:
    """The disk that ran out of room, if there is a sign that it was not `folder`'s."""
    if isinstance(name := getattr(error, "filename", None), str | Path):
        return next((d for d in (cache_disk(), model_disk()) if Path(name).is_relative_to(d.folder)), None)
    # A write to an open file fails with no name.
    if _is_full(folder):
        return None
    return next((disk for disk in (cache_disk(), temporary_disk()) if _is_full(disk.folder)), None)


@contextmanager
def writing_to(disk: Disk) -> Iterator[None]:
    try:
        yield
    except (OSError, BesttakeError) as error:
        if isinstance(error, DiskFullError) or not is_out_of_room(error):
            raise
        raise (other_full_disk(error, disk.folder) or disk).full() from error


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with writing_to(temporary_disk()), tempfile.TemporaryDirectory(prefix="besttake-") as folder:
        yield Path(folder)


def _is_full(folder: Path) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(folder).free < _NEARLY_NONE_BYTES
    return False
