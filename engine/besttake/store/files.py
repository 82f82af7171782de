"""Write a file so that it is either whole or absent, even after a power cut."""

import os
from pathlib import Path


def stage(data: bytes, scratch: Path) -> Path:
    """`scratch` is a folder on the file's own file system, where a kill may leave a part of it."""
    (scratch / "partial").write_bytes(data)
    return scratch / "partial"


def move_into_place(staged: Path, path: Path) -> None:
    with staged.open("rb+") as file:
        os.fsync(file.fileno())
    path.parent.mkdir(parents=True, exist_ok=True)
    staged.replace(path)
