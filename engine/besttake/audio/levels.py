"""Frame levels, and energy-based voice activity detection."""

import numpy as np
from numpy.typing import NDArray

from besttake.audio.sound import Audio, Samples

FRAMES_PER_S = 100
SILENCE_DB = -70.0
"""Nothing below this counts as speech, however quiet the rest of the recording is."""

Levels = NDArray[np.float32]
"""RMS in dB below full scale, one value for every 10 ms."""


def frame_size(rate: int) -> int:
    return rate // FRAMES_PER_S


def frame_levels(audio: Audio) -> Levels:
    """Each frame's level, with its DC offset removed so that an offset does not count as sound."""
    size = frame_size(audio.rate)
    frames = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    return 10 * np.log10(frames.var(axis=1) + np.float32(1e-12))


def speech_frames(levels: Levels, range_db: float = 30.0) -> NDArray[np.bool_]:
    """Which frames are speech: within `range_db` of the loud ones, and above any steady noise."""
    audible = levels[levels > SILENCE_DB]
    if not len(audible):
        return np.zeros(len(levels), bool)
    background, loud = np.percentile(levels, 5), np.percentile(audible, 95)
    # Where speech is a sliver of a long recording, the percentile is room tone. The top second is not.
    loud = max(loud, np.sort(audible)[-FRAMES_PER_S:][0] - 10)
    return levels > max(SILENCE_DB, loud - range_db, min(background + 6, loud - 20))


def speech_level_db(levels: Levels) -> float:
    """The RMS of the speech frames alone, so that pauses do not lower it."""
    speech = levels[speech_frames(levels)]
    return float(10 * np.log10(np.mean(10 ** (speech / 10)))) if len(speech) else SILENCE_DB


def at_level(audio: Audio, level_db: float) -> Audio:
    gain = 10 ** ((level_db - speech_level_db(frame_levels(audio))) / 20)
    return Audio(audio.samples * np.float32(gain), audio.rate)


def without_pauses(audio: Audio, margin_s: float = 0.08) -> Samples:
    """The speech alone, with `margin_s` kept on both sides of it. All of the audio, if none is speech."""
    speech = speech_frames(frame_levels(audio))
    if not speech.any():
        return audio.samples
    margin = round(margin_s * FRAMES_PER_S)
    near_speech = np.convolve(speech, np.ones(2 * margin + 1))[margin : margin + len(speech)] > 0
    keep = np.repeat(near_speech, frame_size(audio.rate))
    return audio.samples[: len(keep)][keep]
