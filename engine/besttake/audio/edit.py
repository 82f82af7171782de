"""Trim, fade and level a take, and join takes into a line."""

from collections.abc import Sequence

import numpy as np

from besttake.audio.levels import at_level, frame_levels, frame_size, speech_frames
from besttake.audio.sound import Audio, Samples

LEVEL_DB = -23.0
PEAK = 0.95
FADE_S = 0.008
MARGIN_S = 0.04
"""Kept on each side of the speech, so that the fades fall on silence and not on a consonant."""
EDGE_S = 0.12
"""Silence before and after a whole line."""


def tidy(audio: Audio) -> Audio:
    """Trimmed, faded and levelled, ready to join. `audio` must hold some speech."""
    # A final "f" or "th" can be 35 dB under the vowels.
    speech = np.flatnonzero(speech_frames(frame_levels(audio), range_db=42))
    size, margin = frame_size(audio.rate), round(MARGIN_S * audio.rate)
    kept = audio.samples[max(0, speech[0] * size - margin) : (speech[-1] + 1) * size + margin]
    samples = at_level(Audio(kept - kept.mean(), audio.rate), LEVEL_DB).samples
    samples /= max(1.0, float(np.abs(samples).max()) / PEAK)
    fade = np.linspace(0, 1, min(round(FADE_S * audio.rate), len(samples)), dtype=np.float32)
    samples[: len(fade)] *= fade
    samples[-len(fade) :] *= fade[::-1]
    return Audio(samples, audio.rate)


def join(takes: Sequence[Audio], pauses_s: Sequence[float]) -> Audio:
    """Tidied takes of one rate, with the given time from the end of each one's speech to the next's start."""
    rate = takes[0].rate
    gaps_s = [*(max(0.0, pause - 2 * MARGIN_S) for pause in pauses_s), EDGE_S]
    parts: list[Samples] = [np.zeros(round(EDGE_S * rate), np.float32)]
    for take, gap_s in zip(takes, gaps_s, strict=True):
        parts += [take.samples, np.zeros(round(gap_s * rate), np.float32)]
    return Audio(np.concatenate(parts), rate)
