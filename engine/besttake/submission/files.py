"""Open anyone's submission, and tell which of its files stands for which line."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
import soundfile

from besttake.audio.levels import FRAMES_PER_S, frame_levels
from besttake.audio.sound import Audio
from besttake.errors import InputError, first_line
from besttake.metrics.signal_checks import has_speech
from besttake.store.layout import DATABASE, STORE

MAX_FILE_BYTES = 2**29  # Three hours of one line. Past that, a zip's entry is not unpacked.

Kind = Literal["missing", "extra", "misnamed", "duplicate", "unreadable", "silent", "unmarked"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    file: str
    detail: str


@dataclass(frozen=True)
class SubmittedFile:
    name: str
    size: int
    read: Callable[[], bytes]


def match_files(
    entries: Collection[SubmittedFile], expected: Collection[str]
) -> Iterator[tuple[SubmittedFile, str | None, Finding | None]]:
    """Each entry, the expected name that it accounts for, and what is wrong with its own name."""
    by_loose_name = {normalise_name(name): name for name in expected}
    present = {entry.name for entry in entries}
    accounted: set[str] = set()
    for entry in entries:
        name = entry.name
        meant = name if name in expected else by_loose_name.get(normalise_name(name))
        if not meant:
            yield entry, None, Finding("extra", name, "matches no line and voice")
        elif meant in accounted or (meant != name and meant in present):
            yield entry, None, Finding("duplicate", name, f"a second file for {meant}")
        else:
            accounted.add(meant)
            yield entry, meant, None if meant == name else Finding("misnamed", name, f"should be {meant}")


def normalise_name(name: str) -> str:
    """A name less what is easily got wrong: folder, case, separators, the line's padding and the suffix."""
    stem = re.sub(r"(\.(wav|mp3|flac|ogg|m4a))+$", "", PurePosixPath(name).name.casefold())
    return re.sub(r"^([a-z]+)[-_ ]0*(\d+)[-_ ]", r"\1_\2_", stem)


def read_audio(entry: SubmittedFile) -> Audio | Finding:
    if entry.size > MAX_FILE_BYTES:
        return Finding("unreadable", entry.name, f"larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        data = entry.read()
        with soundfile.SoundFile(io.BytesIO(data)) as file:
            container, audio = (
                file.format,
                Audio(file.read(dtype="float32", always_2d=True).mean(axis=1), file.samplerate),
            )
    except soundfile.LibsndfileError as error:
        return Finding("unreadable", entry.name, error.error_string)
    except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        return Finding("unreadable", entry.name, first_line(error))
    if container not in ("WAV", "WAVEX", "RF64"):
        return Finding("unreadable", entry.name, f"{container}, not WAV")
    # libsndfile reads a truncated file without complaint. A writer to a pipe leaves a size near 2 or 4 GiB.
    if len(data) + 1 < int.from_bytes(data[4:8], "little") + 8 <= MAX_FILE_BYTES:
        return Finding("unreadable", entry.name, "shorter than its header says")
    if audio.rate < FRAMES_PER_S or not np.isfinite(audio.samples).all():
        return Finding("unreadable", entry.name, "its samples or rate are not valid")
    if not has_speech(frame_levels(audio)):
        return Finding("silent", entry.name, f"no sound in its {audio.seconds:.1f} s")
    return audio


@contextmanager
def open_submission(path: Path, language: str) -> Iterator[list[SubmittedFile]]:
    """`path` is a zip, a folder of WAVs, or a run's output folder."""
    nfc = partial(unicodedata.normalize, "NFC")
    if path.is_dir():
        root = path / language if (path / language).is_dir() else path
        if (root / STORE / DATABASE).is_file():
            raise InputError(f"{path}: this run wrote no files in {language}. Check --language.")
        files = sorted(file for file in root.rglob("*") if file.is_file())
        yield [
            SubmittedFile(nfc(file.relative_to(root).as_posix()), file.stat().st_size, file.read_bytes)
            for file in files
        ]
        return
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or "not a whole zip file"
        raise InputError(f"{path}: {reason}. Give a submission's zip or folder.") from None
    with archive:
        members = sorted(
            (each for each in archive.infolist() if not each.is_dir()), key=lambda each: each.filename
        )
        yield [
            SubmittedFile(nfc(member.filename), member.file_size, partial(archive.read, member))
            for member in members
        ]
