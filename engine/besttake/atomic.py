"""Atomic writes: a file is written to a scratch folder and then renamed, so it is complete or absent."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from besttake.errors import writing_to
from besttake.keys import file_digest


def write_scratch_file(data: bytes, scratch: Path) -> Path:
    """`scratch` has to be on the destination's file system, or the rename would not be atomic."""
    (scratch / "partial").write_bytes(data)
    return scratch / "partial"


@contextmanager
def scratch_file_beside(data: bytes, path: Path) -> Iterator[Path]:
    """A scratch file for a destination outside any output folder. It is removed unless it is moved."""
    with _scratch_beside(path) as scratch:
        yield write_scratch_file(data, scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file, which then takes the place of `path` unless the block fails."""
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        move_into_place(scratch / path.name, path)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing_to(path), tempfile.TemporaryDirectory(dir=path.parent, prefix=".besttake-") as scratch:
        yield Path(scratch)


def set_aside(path: Path, folder: Path) -> Path:
    """Move a file into `folder`, under its hash, so that it cannot overwrite a different one."""
    aside = folder / file_digest(path)[:8] / path.name
    aside.parent.mkdir(parents=True, exist_ok=True)
    return path.replace(aside)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def move_into_place(scratch_file: Path, path: Path) -> None:
    """Flushes the file first, so that it is complete even after a power cut."""
    flush(scratch_file)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch_file.replace(path)
