"""Cut a voice into slices: the overlapping windows that an engine gets as reference audio."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from besttake.audio.levels import FRAMES_PER_S, frame_size
from besttake.errors import InputError
from besttake.settings import Settings
from besttake.voices.recordings import MIN_SPEECH_S, Voice, Window

Slice = Window

_PAUSE_FRAMES = 12  # The closure of a "p" or "t" is shorter.
_KEPT_SILENCE_FRAMES = 25
_REACH = 0.2  # An edge moves in by at most this share of the slice.
_AMPLE_RANGE_DB = 45  # Between speech and pauses. Past this, a slice is no cleaner.


class Slicing(Settings):
    length_s: float = Field(default=10.0, ge=2, le=30)
    hop_s: float = Field(default=5.0, ge=0.1)
    at_pauses: bool = True
    """Move each edge in to the nearest pause, since half a word in a prompt leaks into the take."""


def cut_slices(voice: Voice, slicing: Slicing) -> list[Slice]:
    """A window at every hop until one would pass the end, except silent ones and exact duplicates."""
    frames_per_s = voice.recording.rate / frame_size(voice.recording.rate)
    frames = len(voice.levels)
    length = min(round(slicing.length_s * frames_per_s), frames)
    count = int(max(0, voice.recording.seconds - slicing.length_s) / slicing.hop_s + 1e-9) + 1
    starts = [min(round(index * slicing.hop_s * frames_per_s), frames - length) for index in range(count)]
    # Speech that lies wholly after the last full window is still a voice.
    for windows in (starts, [frames - length]):
        slices = [voice.window(start, start + length) for start in windows]
        if slices := [slice_ for slice_ in slices if slice_.speech_s >= MIN_SPEECH_S]:
            snapped = map(_snapped_to_pauses, slices) if slicing.at_pauses else slices
            return list({slice_.key: slice_ for slice_ in snapped}.values())
    raise InputError(
        f"{voice.path}: no slice of {slicing.length_s:g} s holds a second of speech. "
        "Give a recording with more speech in it, or use longer slices."
    )


def clipped_share(slice_: Slice) -> float:
    """The fraction of its samples that are at full scale."""
    return float(np.mean(np.abs(slice_.audio.samples) >= 0.999))


def _snapped_to_pauses(slice_: Slice) -> Slice:
    voice, start, stop = slice_.voice, slice_.start, slice_.stop
    is_speech, levels = voice.is_speech[start:stop], voice.levels[start:stop]
    front = _inset(is_speech, levels, was_cut=start > 0)
    back = _inset(is_speech[::-1], levels[::-1], was_cut=stop < len(voice.levels))
    snapped = voice.window(start + front, stop - back)
    return snapped if snapped.speech_s >= MIN_SPEECH_S else slice_


def _inset(is_speech: NDArray[Any], levels: NDArray[Any], was_cut: bool) -> int:
    """How many frames to drop from the front, so that it opens on a little silence."""
    reach = max(round(_REACH * len(levels)), FRAMES_PER_S // 2)
    pause = 0
    if was_cut:
        in_pause = np.convolve(is_speech[: reach + _PAUSE_FRAMES], np.ones(_PAUSE_FRAMES), "valid") == 0
        if not in_pause.any():
            # Unbroken speech: a deep dip is the likeliest gap between two words.
            smooth = np.convolve(levels[:reach], np.ones(5) / 5, "valid")
            return int(smooth.argmin()) + 2 if smooth.min() < smooth[0] - 6 else 0
        pause = int(in_pause.argmax())
    return pause + max(0, int(is_speech[pause:].argmax()) - _KEPT_SILENCE_FRAMES)


def cleanest(slices: Sequence[Slice], seconds: float) -> list[Slice]:
    """Enough to cover that much of the recording, less any that mostly overlap those before."""

    def rank(slice_: Slice) -> tuple[bool, float]:
        quiet, loud = np.percentile(slice_.voice.levels[slice_.start : slice_.stop], (5, 95))
        return clipped_share(slice_) > 0.001, -slice_.speech_s * min(loud - quiet, _AMPLE_RANGE_DB)

    covered: set[int] = set()
    chosen = []
    for slice_ in sorted(slices, key=rank):
        frames = set(range(slice_.start, slice_.stop))
        if len(covered) < seconds * FRAMES_PER_S and len(frames - covered) > 0.4 * len(frames):
            covered |= frames
            chosen.append(slice_)
    return sorted(chosen, key=lambda slice_: slice_.start)
