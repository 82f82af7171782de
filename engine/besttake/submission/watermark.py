"""Look for the watermark in any sound file."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from besttake.audio.decode import decode_blocks
from besttake.audio.levels import frame_levels
from besttake.audio.sound import Audio, Samples
from besttake.errors import InputError
from besttake.metrics.signal_checks import has_speech
from besttake.models.watermark import watermark_model
from besttake.models.weights import load
from besttake.store.outputs import STORE
from besttake.submission.files import MAX_FILE_BYTES, Finding, open_submission
from besttake.voices.recordings import is_recording

MarkCheck = Callable[[str, Audio], list[Finding]]
STRETCH_S = 30
"""Of a long file, the first stretch of this length that holds speech is checked."""


def verify_marks(path: Path) -> tuple[int, list[Finding]]:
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
