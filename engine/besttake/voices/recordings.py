"""Reference recordings: finding them and reading them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from besttake.audio.decode import Recording
from besttake.audio.levels import FRAMES_PER_S, Levels, frame_levels, frame_size, speech_frames
from besttake.audio.sound import Audio
from besttake.errors import InputError, OnWarning, ignore, listed
from besttake.keys import blocks_key, samples_key

_RECORDING = re.compile(
    r"[^.].*\.(wave?|w64|rf64|bwf|flac|mp[234ag]|mpga|mpeg|m4[abrv]|aac|adts|e?ac3|og[gav]|opus|spx|aif[fc]?"
    r"|caf|au|snd|sph|wv|ape|tta|wm[av]|asf|amr|awb|3g[ap2]|3gpp|mov|qt|mk[av]|web[am]|avi|flv|m2?ts)",
    re.I,
)
MIN_S = 3.0
MIN_SPEECH_S = 1.0
CLEAN_RANGE_DB = 20.0
"""Clean speech has at least this between its loud and its quiet frames, even with no pause in it."""


@dataclass(frozen=True, eq=False)
class Voice:
    """A speaker's reference recording. `key` hashes its samples; `levels` and `is_speech` are per frame."""

    name: str
    path: Path
    key: str
    recording: Recording
    levels: Levels
    is_speech: NDArray[np.bool_]

    def window(self, start: int, stop: int) -> "Window":
        return Window(self, start, stop)


@dataclass(frozen=True)
class Window:
    """A span of a voice, in 10 ms frames. Its audio is read on demand."""

    voice: Voice
    start: int
    stop: int

    @property
    def audio(self) -> Audio:
        size = frame_size(self.voice.recording.rate)
        return self.voice.recording.read(self.start * size, self.stop * size)

    @property
    def start_s(self) -> float:
        return self.start * frame_size(self.voice.recording.rate) / self.voice.recording.rate

    @property
    def speech_s(self) -> float:
        return int(self.voice.is_speech[self.start : self.stop].sum()) / FRAMES_PER_S

    @property
    def is_noisy(self) -> bool:
        """Whether music or noise fills its pauses."""
        quiet, loud = np.percentile(self.voice.levels[self.start : self.stop], (5, 95))
        return bool(loud - quiet < CLEAN_RANGE_DB)

    @cached_property
    def key(self) -> str:
        return samples_key(self.audio.samples, self.voice.recording.rate)


def find_voices(paths: Iterable[Path], warn: OnWarning = ignore) -> dict[str, Path]:
    """Each voice's file by its name, in order of name. A folder gives the recordings directly inside it."""
    found: dict[str, Path] = {}
    for file in (file for path in paths for file in list_recordings(path, warn)):
        if re.search("[\ud800-\udfff]", file.name):
            raise InputError(f"{file}: its name is not valid UTF-8, so no table could hold it. Rename it.")
        # Names that differ only in case would be one output file on macOS and Windows.
        other = found.setdefault(voice_name(file).casefold(), file)
        if not other.samefile(file):
            raise InputError(
                f"{file}: its name is also that of {other}, and files are named by voice. Rename one."
            )
    return {voice_name(file): file for _, file in sorted(found.items())}


def load_voice(path: Path) -> Voice:
    recording = Recording(path)
    if round(recording.seconds, 1) < MIN_S:
        raise InputError(
            f"{path}: only {recording.seconds:.1f} s long. A voice needs at least {MIN_S:g} seconds."
        )

    def minutes() -> Iterator[Audio]:
        minute = 60 * FRAMES_PER_S * frame_size(recording.rate)
        return (recording.read(start, start + minute) for start in range(0, recording.length, minute))

    levels = np.concatenate(list(map(frame_levels, minutes())))
    is_speech = speech_frames(levels)
    if is_speech.sum() < MIN_SPEECH_S * FRAMES_PER_S:
        raise InputError(f"{path}: the recording is silent, or nearly so. Give one with speech in it.")
    key = blocks_key((each.samples for each in minutes()), recording.rate)
    return Voice(voice_name(path), path, key, recording, levels, is_speech)


def load_voices(paths: Iterable[Path]) -> list[Voice]:
    from joblib import Parallel, delayed

    # Decoding releases the interpreter's lock, so threads are enough.
    return Parallel(n_jobs=-1, prefer="threads")(delayed(load_voice)(path) for path in paths)


def voice_name(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem)


def is_recording(path: Path) -> bool:
    """Whether the file's name is that of an audio or video file."""
    return bool(_RECORDING.fullmatch(path.name))


def list_recordings(path: Path, warn: OnWarning = ignore) -> list[Path]:
    """The file itself, or the recordings directly inside a folder."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        fault = f"a broken link to {path.readlink()}" if path.is_symlink() else "no such file or folder"
        raise InputError(f"{path}: {fault}. Give a recording, or a folder of recordings.")
    # Those that start with a dot are the system's own, such as .DS_Store.
    reasons = {entry: _why_skipped(entry) for entry in sorted(path.iterdir()) if entry.name[0] != "."}
    skipped = [
        f"{reason}: {listed(names, 20)}"
        for reason in dict.fromkeys(filter(None, reasons.values()))
        if (names := [entry.name for entry in reasons if reasons[entry] == reason])
    ]
    if not (files := [entry for entry, reason in reasons.items() if not reason]):
        only = f", only {'; '.join(skipped)}" if skipped else ""
        raise InputError(
            f"{path}: no recordings directly in this folder{only}. Put WAV, FLAC or MP3 files there."
        )
    for each in skipped:
        warn(f"{path}: skipped {each}.")
    return files


def _why_skipped(entry: Path) -> str | None:
    if not entry.exists():
        return "broken links"
    if entry.is_dir():
        return "folders"
    return None if is_recording(entry) and entry.is_file() else "files not named as recordings"
