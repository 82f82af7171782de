"""Put several speaker judges' cosines on one scale. GE2E's run from 0.6 to 0.9, and CAM++'s from 0.2."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

LEAST_SHARE = 0.25
"""Of a judge's distance from a stranger to 1. One that cannot tell the speaker's own crops from a stranger
would otherwise outweigh all the others."""


@dataclass(frozen=True)
class SpeakerScale:
    """A judge's cosines to one voice."""

    stranger: float
    own: float
    """Of the speaker's other speech."""

    @property
    def span(self) -> float:
        return max(self.own - self.stranger, LEAST_SHARE * (1 - self.stranger), 1e-6)


def combine(cosines: Sequence[float], scales: Sequence[SpeakerScale]) -> float:
    """The judges' mean share of the way from a stranger to the speaker, as a cosine on their mean scale.

    So each judge counts alike, their order does not matter, and one judge's cosine is unchanged.
    """
    shares = ((cosine - scale.stranger) / scale.span for cosine, scale in zip(cosines, scales, strict=True))
    return fmean(scale.stranger for scale in scales) + fmean(shares) * fmean(scale.span for scale in scales)
