"""Write a file so that it is either whole or absent, even after a power cut."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from besttake.disks import Disk
from besttake.keys import file_digest


def write_scratch_file(data: bytes, scratch: Path) -> Path:
    """`scratch` is a folder on the file's own file system, where a kill may leave a part of it."""
    (scratch / "partial").write_bytes(data)
    return scratch / "partial"


@contextmanager
def scratch_file_beside(data: bytes, path: Path) -> Iterator[Path]:
    """For a file that is not in an output folder, and so has no scratch folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".besttake-") as scratch:
        yield write_scratch_file(data, Path(scratch))


def output_disk(path: Path) -> Disk:
    return Disk(path, "output's", "choose another --out")


def set_aside(path: Path, folder: Path) -> Path:
    """Move it to a place in `folder` where it can replace only its own copy."""
    aside = folder / file_digest(path)[:8] / path.name
    aside.parent.mkdir(parents=True, exist_ok=True)
    return path.replace(aside)


def move_into_place(scratch_file: Path, path: Path) -> None:
    with scratch_file.open("rb+") as file:
        os.fsync(file.fileno())
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch_file.replace(path)
