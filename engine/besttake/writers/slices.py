"""Write a voice's slices as WAV files."""

from collections.abc import Sequence
from pathlib import Path

from besttake.audio.encode import to_bytes
from besttake.errors import InputError
from besttake.slices import Slice


def write_slices(slices: Sequence[Slice], folder: Path) -> list[Path]:
    """Each is named by its voice, start and end, and no other file is replaced."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Give a folder for --out.")
    paths = [folder / _name(slice_) for slice_ in slices]
    for path, slice_ in zip(paths, slices, strict=True):
        # A beginning of the right bytes is what a kill leaves.
        if path.exists() and not to_bytes(slice_.audio, "WAV", comment=None).startswith(path.read_bytes()):
            raise InputError(f"{path}: in the way, and not this slice. Move it, or choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, slice_ in zip(paths, slices, strict=True):
        path.write_bytes(to_bytes(slice_.audio, "WAV", comment=None))
    return paths


def _name(slice_: Slice) -> str:
    return f"{slice_.voice.name}_{slice_.start_s:08.2f}-{slice_.start_s + slice_.audio.seconds:08.2f}.wav"
