"""Write audio to a file that the user names, or to standard output."""

import os
import sys
from itertools import count
from pathlib import Path

from besttake.atomic import move_into_place, scratch_file_beside
from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio
from besttake.errors import BesttakeError, InputError, in_the_way
from besttake.store.outputs import is_foreign
from besttake.text.readers.files import STDIN

_CONTAINERS = {"": "WAV", ".wav": "WAV", ".flac": "FLAC", ".mp3": "MP3", ".ogg": "OGG"}
_MP3_RATES = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)


def check_destination(argument: str, voice: Path, replace: bool = False) -> Path:
    """Refuse an `--out` that cannot or must not be written, before any model is loaded."""
    path = Path(argument)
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
        argument.endswith(("/", os.sep))
        or nearest.is_dir() == (nearest == path)
        or not os.access(nearest, os.W_OK)
    ):
        raise InputError(f"{path}: no file can be written there. Choose another --out.")
    if not replace and path.is_file() and is_foreign(path):
        raise in_the_way(path, may_replace=True)
    return path


def is_wav_pipe(path: Path) -> bool:
    """Whether it takes a WAV, and may have a reader that is waiting for it."""
    return _CONTAINERS[path.suffix.lower()] == "WAV" and (path == STDIN or _is_special(path))


def write_audio_file(audio: Audio, path: Path, replace: bool = False) -> None:
    """The suffix decides the format. An existing file is replaced atomically."""
    container = _CONTAINERS[path.suffix.lower()]
    data = to_bytes(
        audio.at_rate(44_100) if container == "MP3" and audio.rate not in _MP3_RATES else audio, container
    )
    if path == STDIN:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif _is_special(path):
        path.write_bytes(data)
    else:
        _write_file(data, path.resolve(), replace)


def _write_file(data: bytes, path: Path, replace: bool) -> None:
    """If a foreign file has appeared at `path` meanwhile, the audio goes under a numbered name."""
    with scratch_file_beside(data, path) as scratch_file:
        if replace or not is_foreign(path):
            move_into_place(scratch_file, path)
            return
        names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
        move_into_place(scratch_file, spare := next(name for name in names if not os.path.lexists(name)))
    raise BesttakeError(f"{in_the_way(path, may_replace=True)} The speech is in {spare}.")


def _is_special(path: Path) -> bool:
    """A named pipe, or a device."""
    return path.exists() and not path.is_file()
