"""Checks on a take's samples that need no model. They are cheap, so they run before any judge."""

import numpy as np

from besttake.audio.levels import FRAMES_PER_S, Levels, frame_levels, speech_frames, speech_level_db
from besttake.audio.sound import Audio
from besttake.takes import Flag
from besttake.text.duration import spoken_seconds

MIN_SPEECH_S = 0.08
# Bounds on a take's length against the estimate from its text, wide enough for any real reader.
MIN_LENGTH_RATIO = 0.45
MAX_LENGTH_RATIO = 2.5
MAX_EXTRA_S = 1.5
ABRUPT_DB = 10.0


def longest_s(spoken: str) -> float:
    """The length above which a take of this text is flagged as too long."""
    return MAX_LENGTH_RATIO * spoken_seconds(spoken) + MAX_EXTRA_S


def has_speech(levels: Levels) -> bool:
    return bool(speech_frames(levels).sum() >= MIN_SPEECH_S * FRAMES_PER_S)


def inspect_take(audio: Audio, spoken: str) -> Flag | None:
    """The take's first fault, if it has one. `audio` is as the engine gave it, untrimmed."""
    if not np.isfinite(audio.samples).all():
        return Flag.NOT_FINITE
    levels = frame_levels(audio)
    if not has_speech(levels):
        return Flag.SILENT
    speech = np.flatnonzero(speech_frames(levels))
    seconds, expected_s = (speech[-1] + 1 - speech[0]) / FRAMES_PER_S, spoken_seconds(spoken)
    if seconds < MIN_LENGTH_RATIO * expected_s:
        return Flag.CUT_SHORT
    if seconds > longest_s(spoken):
        return Flag.TOO_LONG
    # Speech that ends naturally fades out first.
    if levels[-3:].min() > speech_level_db(levels) - ABRUPT_DB:
        return Flag.ABRUPT_END
    return None
