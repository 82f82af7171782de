"""What can be told of a voice's slices before any synthesis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from besttake.search.forecast import Forecast

MAX_CANDIDATES = 64
"""Slices that a search considers, so that an hour of voice costs what five minutes do."""
ENOUGH_SPEECH_S = 5.0
NOISE_HANDICAP = 0.4
"""As much as all other faults together, since an engine copies the background along with the voice."""
# A slice is suspect if it is this far below the median both in robust standard deviations and in cosine.
SUSPECT_DEVIATIONS, SUSPECT_COSINE = 4.0, 0.05


@dataclass(frozen=True, eq=False)
class SliceFacts:
    key: str
    embedding: NDArray[np.float32]
    handicap: float


def handicap(speech_s: float, clipped_share: float, is_noisy: bool = False) -> float:
    """What a slice's faults are reckoned to cost it, as a cosine. It needs no model."""
    return (
        0.2 * max(0.0, 1 - speech_s / ENOUGH_SPEECH_S)
        + min(0.2, 20 * clipped_share)
        + NOISE_HANDICAP * is_noisy
    )


def candidates(handicaps: Mapping[str, float]) -> list[str]:
    """From slices in the order of the recording, the least handicapped of each of equal stretches of it."""
    stretches = np.array_split(list(handicaps), min(len(handicaps), MAX_CANDIDATES))
    return [min(stretch.tolist(), key=handicaps.__getitem__) for stretch in stretches]


def promises(slices: Sequence[SliceFacts]) -> dict[str, float]:
    """Likeness to the whole voice, less any handicap, the best first. Music or a second speaker lowers it."""
    centre = np.mean([facts.embedding for facts in _clean(slices)], axis=0, dtype=float)
    by_key = {facts.key: float(facts.embedding @ centre) - facts.handicap for facts in slices}
    return dict(sorted(by_key.items(), key=lambda entry: (-entry[1], entry[0])))


def first_forecast(slices: Sequence[SliceFacts], engines: Sequence[str]) -> Forecast:
    """Promise weeds out bad slices, but says next to nothing of which good ones will clone well."""
    promise, embeddings = promises(slices), {facts.key: facts.embedding for facts in slices}
    clean = {facts.key: promise[facts.key] for facts in _clean(slices)}
    shortfalls = np.median(list(clean.values())) - np.array(list(clean.values()))
    limit = max(SUSPECT_COSINE, SUSPECT_DEVIATIONS * 1.48 * float(np.median(np.abs(shortfalls))))
    suspects = promise.keys() - {
        key for key, shortfall in zip(clean, shortfalls, strict=True) if shortfall <= limit
    }
    return Forecast.before_any_take({key: embeddings[key] for key in promise}, engines, suspects)


def _clean(slices: Sequence[SliceFacts]) -> Sequence[SliceFacts]:
    """They set what is usual for the voice, even where most of the recording has music under it."""
    return [facts for facts in slices if facts.handicap < NOISE_HANDICAP] or slices
