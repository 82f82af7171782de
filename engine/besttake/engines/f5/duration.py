"""How long to make a take. F5 fills exactly the time it is given, and drops words when that is too little."""

import math

from besttake.text.duration import spoken_seconds

_FASTEST_PACE, _SLOWEST_PACE = 0.75, 1.4
_SHORTEST_SPEECH_S = 1.0
_ENDING_S = 0.2


def slice_pace(slice_s: float, transcript: str) -> float:
    """The time that this speaker takes, as a multiple of an average reader's."""
    expected_s = spoken_seconds(transcript)
    # Nobody reads at these rates: the transcript is empty, cut short or looping, and is of no use.
    if not 0.4 * expected_s < slice_s < 2.5 * expected_s:
        return 1.0
    return min(max(slice_s / expected_s, _FASTEST_PACE), _SLOWEST_PACE)


def take_seconds(spoken: str, pace: float, speed: float) -> float:
    # A word said alone is drawn out. The hypotenuse allows for that, and adds next to nothing to a sentence.
    return math.hypot(spoken_seconds(spoken) * pace / speed, _SHORTEST_SPEECH_S) + _ENDING_S
