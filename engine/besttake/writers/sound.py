"""Write one sound to a file that the user names, or to standard output."""

import os
import sys
import tempfile
from pathlib import Path

from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio
from besttake.errors import InputError
from besttake.store.files import move_into_place, stage
from besttake.text.lines import STDIN

_CONTAINERS = {"": "WAV", ".wav": "WAV", ".flac": "FLAC", ".mp3": "MP3", ".ogg": "OGG"}
_MP3_RATES = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)


def check_destination(written: str, voice: Path) -> Path:
    path = Path(written)
    if path.suffix.lower() not in _CONTAINERS:
        raise InputError(
            f"{path}: {path.suffix} is not a format that is written. Use .wav, .flac, .mp3 or .ogg."
        )
    if path == STDIN:
        return path
    if path.exists() and voice.exists() and (path.samefile(voice) or path.parent.samefile(voice)):
        raise InputError(f"{path}: this is the voice's own recording. Choose another --out.")
    nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
    if (
        written.endswith(("/", os.sep))
        or nearest.is_dir() == (nearest == path)
        or not os.access(nearest, os.W_OK)
    ):
        raise InputError(f"{path}: no file can be written there. Choose another --out.")
    return path


def write_sound(audio: Audio, path: Path) -> None:
    """A file that is there already is replaced whole, or not at all."""
    container = _CONTAINERS[path.suffix.lower()]
    data = to_bytes(
        audio.at_rate(44_100) if container == "MP3" and audio.rate not in _MP3_RATES else audio, container
    )
    if path == STDIN:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():
        path.write_bytes(data)  # A named pipe, or a device.
    else:
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".besttake-") as scratch:
            move_into_place(stage(data, Path(scratch)), path)
