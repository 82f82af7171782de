"""What can be told of a voice's slices before any synthesis, and so the order in which to try them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_SHORTLIST = 64
"""Slices that a search considers, so that an hour of voice costs what five minutes do."""
ENOUGH_SPEECH_S = 5.0
NOISE_PENALTY = 0.4
"""As much as all other faults together, since an engine copies the background along with the voice."""
# A slice is an outlier if it is this far below the median both in robust standard deviations and in cosine.
OUTLIER_DEVIATIONS, OUTLIER_COSINE = 4.0, 0.05


@dataclass(frozen=True, eq=False)
class SliceFeatures:
    key: str
    embedding: NDArray[np.float32]
    penalty: float


def slice_penalty(speech_s: float, clipped_share: float, is_noisy: bool = False) -> float:
    """An estimate of what a slice's faults cost it, as a cosine. It needs no model."""
    return (
        0.2 * max(0.0, 1 - speech_s / ENOUGH_SPEECH_S)
        + min(0.2, 20 * clipped_share)
        + NOISE_PENALTY * is_noisy
    )


def shortlist(penalties: Mapping[str, float]) -> list[str]:
    """From slices in the order of the recording, the least penalised of each of equal stretches of it."""
    stretches = np.array_split(list(penalties), min(len(penalties), MAX_SHORTLIST))
    return [min(stretch.tolist(), key=penalties.__getitem__) for stretch in stretches]


def prior_scores(slices: Sequence[SliceFeatures]) -> dict[str, float]:
    """Similarity to the whole voice less any penalty, best first. Music or a second speaker lowers it."""
    centroid = np.mean([each.embedding for each in _clean(slices)], axis=0, dtype=float)
    by_key = {each.key: float(each.embedding @ centroid) - each.penalty for each in slices}
    return dict(sorted(by_key.items(), key=lambda entry: (-entry[1], entry[0])))


def find_outliers(slices: Sequence[SliceFeatures]) -> frozenset[str]:
    """The noisy slices, and those whose prior score is far below the others'."""
    scores, clean = prior_scores(slices), [each.key for each in _clean(slices)]
    values = np.array([scores[key] for key in clean])
    shortfalls = np.median(values) - values
    limit = max(OUTLIER_COSINE, OUTLIER_DEVIATIONS * 1.48 * float(np.median(np.abs(shortfalls))))
    inliers = {key for key, shortfall in zip(clean, shortfalls, strict=True) if shortfall <= limit}
    return frozenset(scores.keys() - inliers)


def farthest_first(slices: Sequence[SliceFeatures], outliers: Collection[str]) -> list[str]:
    """The slice with the best prior score, then always the one least like any before it. Outliers come last.

    The prior score finds bad slices, but says next to nothing of which good ones will clone well. Slices that
    sound alike make takes that turn out alike, so it pays to try slices of every kind.
    """
    keys, by_key = list(prior_scores(slices)), {each.key: each.embedding for each in slices}
    inliers = [key for key in keys if key not in outliers]
    embeddings = np.array([by_key[key] for key in inliers], float)
    cosine_to_nearest, order = np.full(len(inliers), -np.inf), []
    for _ in inliers:
        index = int(cosine_to_nearest.argmin())
        order.append(inliers[index])
        cosine_to_nearest = np.maximum(cosine_to_nearest, embeddings @ embeddings[index])
        cosine_to_nearest[index] = np.inf
    return order + [key for key in keys if key in outliers]


def _clean(slices: Sequence[SliceFeatures]) -> Sequence[SliceFeatures]:
    """They set what is usual for the voice, even where most of the recording has music under it."""
    return [each for each in slices if each.penalty < NOISE_PENALTY] or slices
