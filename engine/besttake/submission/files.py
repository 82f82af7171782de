"""Open anyone's submission, and match its files to the expected lines."""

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
from typing import BinaryIO, Literal

import numpy as np
import soundfile

from besttake.audio.levels import FRAMES_PER_S, frame_levels
from besttake.audio.sound import Audio
from besttake.errors import InputError, first_line
from besttake.metrics.signal_checks import has_speech
from besttake.store.layout import DATABASE, STORE

MAX_FILE_BYTES = 2**29  # Three hours of one line. Past that, a zip's entry is not unpacked.
READ_ERRORS = (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error)
"""What reading a file may raise, if it is damaged, encrypted or not permitted."""

Kind = Literal["missing", "extra", "misnamed", "duplicate", "unreadable", "silent", "unmarked"]


@dataclass(frozen=True)
class Finding:
    """Something that is wrong with one file."""

    kind: Kind
    file: str
    detail: str


@dataclass(frozen=True)
class SubmittedFile:
    """A file in a folder or a zip."""

    name: str
    size: int
    read: Callable[[], bytes]

    def open(self) -> BinaryIO:
        return io.BytesIO(self.read())


def match_files(
    files: Collection[SubmittedFile], expected: Collection[str]
) -> Iterator[tuple[SubmittedFile, str | None, Finding | None]]:
    """Each file, the expected name that it matches if any, and what is wrong with its own name."""
    by_normal_name = {normalise_name(name): name for name in expected}
    present = {file.name for file in files}
    matched: set[str] = set()
    for file in files:
        name = file.name
        match = name if name in expected else by_normal_name.get(normalise_name(name))
        if not match:
            yield file, None, Finding("extra", name, "matches no line and voice")
        elif match in matched or (match != name and match in present):
            yield file, None, Finding("duplicate", name, f"a second file for {match}")
        else:
            matched.add(match)
            yield file, match, None if match == name else Finding("misnamed", name, f"should be {match}")


def normalise_name(name: str) -> str:
    """A name without what is easily got wrong: folder, case, separators, leading zeros and suffix."""
    stem = re.sub(r"(\.(wav|mp3|flac|ogg|m4a))+$", "", PurePosixPath(name).name.casefold())
    return re.sub(r"^([a-z]+)[-_ ]0*(\d+)[-_ ]", r"\1_\2_", stem)


def read_audio(file: SubmittedFile) -> Audio | Finding:
    """The file's audio as mono or, if it is unreadable or silent, the finding."""
    if file.size > MAX_FILE_BYTES:
        return Finding("unreadable", file.name, f"larger than {MAX_FILE_BYTES >> 20} MiB")
    try:
        data = file.read()
        with soundfile.SoundFile(io.BytesIO(data)) as opened:
            container = opened.format
            audio = Audio(opened.read(dtype="float32", always_2d=True).mean(axis=1), opened.samplerate)
    except soundfile.LibsndfileError as error:
        return Finding("unreadable", file.name, error.error_string)
    except READ_ERRORS as error:
        return Finding("unreadable", file.name, first_line(error))
    if container not in ("WAV", "WAVEX", "RF64"):
        return Finding("unreadable", file.name, f"{container}, not WAV")
    # libsndfile reads a truncated file without complaint. A writer to a pipe leaves a size near 2 or 4 GiB.
    if len(data) + 1 < int.from_bytes(data[4:8], "little") + 8 <= MAX_FILE_BYTES:
        return Finding("unreadable", file.name, "shorter than its header says")
    if audio.rate < FRAMES_PER_S or not np.isfinite(audio.samples).all():
        return Finding("unreadable", file.name, "its samples or rate are not valid")
    if not has_speech(frame_levels(audio)):
        return Finding("silent", file.name, f"no sound in its {audio.seconds:.1f} s")
    return audio


@contextmanager
def open_submission(path: Path, language: str) -> Iterator[list[SubmittedFile]]:
    """`path` is a zip, a folder of WAVs or of one zip for each language, or a run's output folder."""
    nfc = partial(unicodedata.normalize, "NFC")
    zips = list(path.glob(f"[!.]*_{language}.zip"))
    if len(zips) == 1 and not any(each.suffix.lower() == ".wav" for each in path.rglob("*")):
        path = zips[0]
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
