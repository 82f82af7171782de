"""Check a submission against its text and voices, or any audio for the watermark. No judge is loaded."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from besttake.audio.decode import decode_blocks
from besttake.audio.levels import frame_levels
from besttake.audio.sound import Audio, Samples
from besttake.errors import InputError, first_line
from besttake.keys import samples_key
from besttake.metrics.error_rates import count_errors
from besttake.metrics.signal_checks import has_speech
from besttake.models.watermark import Watermarker, watermark_model
from besttake.models.weights import load
from besttake.plan.assignments import Assignments
from besttake.store.layout import STORE
from besttake.submission.files import (
    MAX_FILE_BYTES,
    READ_ERRORS,
    Finding,
    match_files,
    open_submission,
    read_audio,
)
from besttake.text.lines import Line
from besttake.voices.recordings import is_recording

WATERMARK_THRESHOLD = 0.5
"""Perth's own: a greater strength means that the watermark is there."""
EXCERPT_S = 30
"""In a long file, the watermark is looked for in the first excerpt of this length that holds speech."""


def verify_submission(
    path: Path, assignments: Assignments, language: str, watermark: bool = False
) -> tuple[int, list[Finding]]:
    """How many files are expected, and the findings."""
    expected = assignments.expected(language)
    missing = dict(expected)
    findings: list[Finding] = []
    first_with: dict[str, str] = {}
    watermarker = load(watermark_model().spec) if watermark else None
    with open_submission(path, language) as files:
        for file, match, finding in match_files(files, expected):
            missing.pop(match or "", None)
            if isinstance(audio := finding or read_audio(file), Finding):
                findings.append(audio)
                continue
            other = first_with.setdefault(samples_key(audio.samples, audio.rate), file.name)
            if other != file.name and not _may_share_audio(expected[file.name], expected[other], language):
                findings.append(Finding("duplicate", file.name, f"the same audio as {other}"))
            if watermarker:
                findings += _check_watermark(watermarker, file.name, audio)
    return len(expected), findings + [
        Finding("missing", name, f"line {line.number} in {voice}") for name, (line, voice) in missing.items()
    ]


def _may_share_audio(one: tuple[Line, str], other: tuple[Line, str], language: str) -> bool:
    """A text may repeat a line, however spelt, and then one voice may well repeat its audio."""
    (line, voice), (other_line, other_voice) = one, other
    return voice == other_voice and not count_errors(line.text, other_line.text, language).char_errors


def verify_watermarks(path: Path) -> tuple[int, list[Finding]]:
    """Check a file, folder or zip for the watermark. Returns the number of audio files and the findings."""
    watermarker, count, findings = load(watermark_model().spec), 0, []
    for name, open_file in _audio_files(path):
        count += 1
        try:
            with open_file() as file:
                audio = _first_speech(name, file)
        except (InputError, *READ_ERRORS) as error:
            reason = first_line(error).removeprefix(f"{name}: ").partition(". ")[0]
            findings.append(Finding("unreadable", name, reason))
        else:
            findings += _check_watermark(watermarker, name, audio)
    if not count:
        raise InputError(f"{path}: there is no sound file in it. Give one, or a folder or zip of them.")
    return count, findings


def _audio_files(path: Path) -> Iterator[tuple[str, Callable[[], BinaryIO]]]:
    """Each one's name, and a function that opens it."""
    if path.is_dir() or (path.is_file() and path.suffix.lower() != ".zip"):
        found = sorted(filter(is_recording, path.rglob("*"))) if path.is_dir() else [path]
        for file in found:
            # The store holds takes as they were before the watermark.
            if file.is_file() and not file.is_relative_to(path / STORE):
                yield str(file), partial(_open_binary, file)
        return
    with open_submission(path, "") as files:
        for member in files:
            if is_recording(Path(member.name)) and member.size <= MAX_FILE_BYTES:
                yield member.name, member.open


def _open_binary(path: Path) -> BinaryIO:
    return path.open("rb")


def _first_speech(name: str, file: BinaryIO) -> Audio:
    samples: Samples = np.zeros(0, np.float32)
    rate = 1
    for block, rate in decode_blocks(name, file):
        samples = np.concatenate([samples, block.mean(axis=0)])
        if len(samples) >= EXCERPT_S * rate:
            if has_speech(frame_levels(Audio(samples, rate))):
                break
            samples = samples[:0]
    return Audio(samples, rate)


def _check_watermark(watermarker: Watermarker, name: str, audio: Audio) -> list[Finding]:
    strength = watermarker.strength(audio) if audio.samples.any() else 0.0
    if strength > WATERMARK_THRESHOLD:
        return []
    return [Finding("unmarked", name, f"no watermark; its strength is {strength:.2f}")]
