"""How a voice is meant to sound, and what it costs a reading to stray from that."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from besttake.takes import Take
from besttake.text.duration import spoken_seconds

PACE_LEEWAY = 1.25
"""A reading this much slower or faster than is usual costs nothing, unless it has a narrator to match."""
PACE_COST = 0.25
"""In score, for each unit of the logarithm of the ratio."""


@dataclass(frozen=True)
class Manner:
    pace: float = 1.0
    """Seconds for each second that an average reader would take."""
    anchors: tuple[Take, ...] = ()
    """A narrator's takes of the audition's sentences. Matching these, and not the line before, keeps
    neighbours alike without letting an edit to one line change another."""

    def pace_cost(self, pace: float, rivals: Sequence[float]) -> float:
        """The text's estimate can be far out, so the line's own takes outvote it unless they disagree."""
        usual = median([*rivals, self.pace])
        leeway = 0.0 if self.anchors else math.log(PACE_LEEWAY)
        return PACE_COST * max(0.0, abs(math.log(pace / usual)) - leeway)


def pace_of(takes: Iterable[Take]) -> float | None:
    sound = [(take.seconds, spoken_seconds(take.order.spoken)) for take in takes if take.seconds]
    expected_s = sum(each for _, each in sound)
    return sum(each for each, _ in sound) / expected_s if expected_s else None


def usual_pace(takes: Iterable[Take]) -> float:
    return median([pace for take in takes if (pace := pace_of([take]))] or [1.0])
