"""Keep a voice's lines alike: the pace and timbre to match, and the penalty for missing them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from besttake.takes import Take
from besttake.text.duration import spoken_seconds

PACE_TOLERANCE = 1.25
"""A candidate this much slower or faster than is usual loses nothing, unless it has a narrator to match."""
PACE_PENALTY = 0.25
"""In score, for each unit of the logarithm of the ratio."""
DISTANCE_TOLERANCE = 1.25
"""A take may be this many times as far from the voice as the narrator's are. Judges differ too much in their
range for a gap in similarity to suit them all."""
QUALITY_TOLERANCE = 0.3
"""In mean opinion score."""
DISTANCE_POWER = 2 / 3
"""How the distance from the voice grows with a take's shortness."""


@dataclass(frozen=True)
class Consistency:
    pace: float = 1.0
    """Seconds for each second that an average speaker would take."""
    anchors: tuple[Take, ...] = ()
    """A narrator's takes of the audition's sentences. Matching these, and not the line before, keeps
    neighbours alike without letting an edit to one line change another."""
    similarities: tuple[float, ...] = ()
    """The anchors' own, to the voice."""
    qualities: tuple[float, ...] = ()
    """The anchors' own, if quality counts."""

    def pace_penalty(self, pace: float, line_paces: Sequence[float]) -> float:
        """The text's estimate can be far out, so the line's own takes outvote it unless they disagree."""
        usual = median([*line_paces, self.pace])
        tolerance = 0.0 if self.anchors else math.log(PACE_TOLERANCE)
        return PACE_PENALTY * max(0.0, abs(math.log(pace / usual)) - tolerance)

    def is_less_similar(self, similarity: float, seconds: float) -> bool:
        """Whether a take of this length is clearly further from the voice than the narrator's are."""
        if not self.similarities:
            return False
        usual = (1 - fmean(self.similarities)) * self._shortness(seconds) ** DISTANCE_POWER
        return bool(1 - similarity > DISTANCE_TOLERANCE * usual)

    def sounds_worse(self, quality: float | None, seconds: float) -> bool:
        """Whether a take of this length is clearly below the narrator's in quality."""
        if quality is None or not self.qualities:
            return False
        return fmean(self.qualities) - quality > QUALITY_TOLERANCE * self._shortness(seconds)

    def _shortness(self, seconds: float) -> float:
        """How many times shorter than the anchors. Both judges mark a short take down, however sound."""
        usual_s = fmean(take.seconds or 0 for take in self.anchors)
        return usual_s / seconds if 0 < seconds < usual_s else 1.0


def pace_of(takes: Iterable[Take]) -> float | None:
    """Their duration over the one that is estimated from their text."""
    durations = [(take.seconds, spoken_seconds(take.order.spoken)) for take in takes if take.seconds]
    estimated_s = sum(each for _, each in durations)
    return sum(each for each, _ in durations) / estimated_s if estimated_s else None


def usual_pace(takes: Iterable[Take], speed: float = 1.0) -> float:
    """With no take to go by, that of an average speaker at `speed`."""
    return median([pace for take in takes if (pace := pace_of([take]))] or [1 / speed])
