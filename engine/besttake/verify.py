"""Check anyone's submission against the text and voices that it should cover. Needs no model."""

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

from besttake.audio.levels import FRAMES_PER_S, frame_levels, speech_frames
from besttake.audio.sound import Audio
from besttake.errors import InputError, first_line
from besttake.judges.inspection import MIN_SPEECH_S
from besttake.keys import samples_key
from besttake.store.database import DATABASE
from besttake.store.outputs import STORE
from besttake.text.lines import Line
from besttake.text.rates import count_errors
from besttake.writers.names import wav_name

MAX_FILE_BYTES = 2**29  # Three hours of one line. Past that, a zip's entry is not unpacked.

Kind = Literal["missing", "extra", "misnamed", "duplicate", "unreadable", "silent"]


@dataclass(frozen=True)
class Finding:
    kind: Kind
    file: str
    detail: str


@dataclass(frozen=True)
class _Entry:
    name: str
    size: int
    read: Callable[[], bytes]


def verify_submission(
    path: Path, lines: Collection[Line], voices: Collection[str], language: str
) -> list[Finding]:
    """`path` is a zip, a folder of WAVs, or a run's output folder."""
    expected = {wav_name(language, line.number, voice): (line, voice) for voice in voices for line in lines}
    by_loose_name = {_loosely(name): name for name in expected}
    findings: list[Finding] = []
    accounted: set[str] = set()
    first_with: dict[str, str] = {}
    with _entries(path, language) as entries:
        present = {entry.name for entry in entries}
        for entry in entries:
            name, meant = entry.name, by_loose_name.get(_loosely(entry.name))
            if name in expected and name not in accounted:
                audio = _read_audio(entry)
                if isinstance(audio, Finding):
                    findings.append(audio)
                else:
                    other = first_with.setdefault(samples_key(audio.samples, audio.rate), name)
                    if other != name and not _may_share_audio(expected[name], expected[other], language):
                        findings.append(Finding("duplicate", name, f"the same audio as {other}"))
                accounted.add(name)
            elif name in expected or meant in present or meant in accounted:
                findings.append(Finding("duplicate", name, f"a second file for {meant}"))
            elif meant:
                findings.append(Finding("misnamed", name, f"should be {meant}"))
                accounted.add(meant)
            else:
                findings.append(Finding("extra", name, "matches no line and voice"))
    absent = [(name, line, voice) for name, (line, voice) in expected.items() if name not in accounted]
    return findings + [
        Finding("missing", name, f"line {line.number} in {voice}") for name, line, voice in absent
    ]


def _may_share_audio(one: tuple[Line, str], other: tuple[Line, str], language: str) -> bool:
    """A text may repeat a line, however spelt, and then one voice may well repeat its audio."""
    (line, voice), (other_line, other_voice) = one, other
    return voice == other_voice and not count_errors(line.text, other_line.text, language).char_errors


def _loosely(name: str) -> str:
    """A name less what is easily got wrong: folder, case, separators, the line's padding and the suffix."""
    stem = re.sub(r"(\.(wav|mp3|flac|ogg|m4a))+$", "", PurePosixPath(name).name.casefold())
    return re.sub(r"^([a-z]+)[-_ ]0*(\d+)[-_ ]", r"\1_\2_", stem)


def _read_audio(entry: _Entry) -> Audio | Finding:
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
    if speech_frames(frame_levels(audio)).sum() < MIN_SPEECH_S * FRAMES_PER_S:
        return Finding("silent", entry.name, f"no sound in its {audio.seconds:.1f} s")
    return audio


@contextmanager
def _entries(path: Path, language: str) -> Iterator[list[_Entry]]:
    nfc = partial(unicodedata.normalize, "NFC")
    if path.is_dir():
        root = path / language if (path / language).is_dir() else path
        if (root / STORE / DATABASE).is_file():
            raise InputError(f"{path}: this run wrote no files in {language}. Check --language.")
        files = sorted(file for file in root.rglob("*") if file.is_file())
        yield [
            _Entry(nfc(file.relative_to(root).as_posix()), file.stat().st_size, file.read_bytes)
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
            _Entry(nfc(member.filename), member.file_size, partial(archive.read, member))
            for member in members
        ]
