"""Write a file so that it is either whole or absent, even after a power cut."""

import hashlib
import os
from pathlib import Path


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write_whole(path: Path, data: bytes, scratch: Path) -> None:
    """`scratch` is a folder on the same file system, where a kill may leave a part of the file."""
    partial = scratch / "partial"
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.replace(path)
