"""Check anyone's submission against the text and voices that it should cover. Needs no engine or judge."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from besttake.audio.decode import decode_blocks
from besttake.audio.levels import frame_levels
from besttake.audio.sound import Audio, Samples
from besttake.errors import InputError
from besttake.keys import samples_key
from besttake.metrics.error_rates import count_errors
from besttake.metrics.signal_checks import has_speech
from besttake.models.watermark import watermark_model
from besttake.models.weights import load
from besttake.plan.assignments import Assignments
from besttake.store.layout import STORE
from besttake.submission.files import MAX_FILE_BYTES, Finding, match_files, open_submission, read_audio
from besttake.text.lines import Line
from besttake.voices.recordings import is_recording


def verify_submission(
    path: Path, assignments: Assignments, language: str, watermark: bool = False
) -> tuple[int, list[Finding]]:
    """How many files are expected, and the faults."""
    expected = assignments.expected(language)
    absent = dict(expected)
    findings: list[Finding] = []
    first_with: dict[str, str] = {}
    check_mark = mark_check() if watermark else None
    with open_submission(path, language) as entries:
        for entry, meant, fault in match_files(entries, expected):
            absent.pop(meant or "", None)
            if isinstance(audio := fault or read_audio(entry), Finding):
                findings.append(audio)
                continue
            other = first_with.setdefault(samples_key(audio.samples, audio.rate), entry.name)
            if other != entry.name and not _may_share_audio(expected[entry.name], expected[other], language):
                findings.append(Finding("duplicate", entry.name, f"the same audio as {other}"))
            findings += check_mark(entry.name, audio) if check_mark else []
    return len(expected), findings + [
        Finding("missing", name, f"line {line.number} in {voice}") for name, (line, voice) in absent.items()
    ]


def _may_share_audio(one: tuple[Line, str], other: tuple[Line, str], language: str) -> bool:
    """A text may repeat a line, however spelt, and then one voice may well repeat its audio."""
    (line, voice), (other_line, other_voice) = one, other
    return voice == other_voice and not count_errors(line.text, other_line.text, language).char_errors


MarkCheck = Callable[[str, Audio], list[Finding]]
STRETCH_S = 30
"""Of a long file, the first stretch of this length that holds speech is checked."""


def verify_watermarks(path: Path) -> tuple[int, list[Finding]]:
    """How many sound files there are in a file, folder or zip of any kind, and those without a watermark."""
    check_mark, files, findings = mark_check(), 0, []
    for name, file in _sound_files(path):
        files += 1
        try:
            findings += check_mark(name, _opening(name, file))
        except InputError as error:
            findings.append(
                Finding("unreadable", name, str(error).removeprefix(f"{name}: ").partition(". ")[0])
            )
    if not files:
        raise InputError(f"{path}: there is no sound file in it. Give one, or a folder or zip of them.")
    return files, findings


def _sound_files(path: Path) -> Iterator[tuple[str, BinaryIO]]:
    if path.is_dir() or (path.is_file() and path.suffix.lower() != ".zip"):
        found = sorted(filter(is_recording, path.rglob("*"))) if path.is_dir() else [path]
        for file in found:
            # The store's takes are raw material.
            if file.is_file() and not file.is_relative_to(path / STORE):
                with file.open("rb") as opened:
                    yield str(file), opened
        return
    with open_submission(path, "") as entries:
        for entry in entries:
            if is_recording(Path(entry.name)) and entry.size <= MAX_FILE_BYTES:
                yield entry.name, io.BytesIO(entry.read())


def _opening(name: str, file: BinaryIO) -> Audio:
    held: Samples = np.zeros(0, np.float32)
    rate = 1
    for block, rate in decode_blocks(name, file):
        held = np.concatenate([held, block.mean(axis=0)])
        if len(held) >= STRETCH_S * rate:
            if has_speech(frame_levels(Audio(held, rate))):
                break
            held = held[:0]
    return Audio(held, rate)


def mark_check() -> MarkCheck:
    watermarker = load(watermark_model().spec)

    def check(name: str, audio: Audio) -> list[Finding]:
        strength = watermarker.strength(audio) if audio.samples.any() else 0.0
        return (
            []
            if strength > 0.5
            else [Finding("unmarked", name, f"no watermark; its strength is {strength:.2f}")]
        )

    return check
