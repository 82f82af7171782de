"""Speaker similarity, its outliers among a voice's lines, and the score by which takes are ranked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Name = TypeVar("Name")
WORST_MOS, BEST_MOS = 1.0, 5.0
"""The scale of a mean opinion score."""
PEERS = 15
"""A short clip has a lower similarity, so a line is compared with this many that are nearest in length."""
MIN_LINES = 8
MIN_LINE_S = 1.5
"""Below this, a speaker embedding is unreliable."""


@dataclass(frozen=True)
class ScoreWeights:
    intelligibility: float
    """Its share of what quality leaves. Similarity has the rest."""
    quality: float = 0.0

    @property
    def similarity(self) -> float:
        """Its share of the whole score."""
        return (1 - self.quality) * (1 - self.intelligibility)


def score(similarity: float, cer: float, quality: float | None, weights: ScoreWeights) -> float:
    """Speaker similarity, intelligibility and, if it has been rated, quality as a mean opinion score.

    `cer=0` gives an upper bound for a take that has not been transcribed.
    """
    mixed = weights.intelligibility * (1 - cer) + (1 - weights.intelligibility) * similarity
    if quality is None:
        return mixed
    return (1 - weights.quality) * mixed + weights.quality * (quality - WORST_MOS) / (BEST_MOS - WORST_MOS)


def mean_cosine(embedding: NDArray[np.float32], others: Sequence[NDArray[np.float32]]) -> float:
    """The mean cosine similarity to `others`. All the embeddings have unit length."""
    return float(np.mean(np.asarray(others, float) @ embedding))


# An outlier is this far below its peers' median both in robust standard deviations and in cosine.
DEVIATIONS, COSINE_GAP = 5.0, 0.1


def outliers(lines: Mapping[Name, tuple[float, float]]) -> set[Name]:
    """The lines whose similarity is far below their peers'. `lines` has each one's seconds and similarity."""
    names = sorted((name for name in lines if lines[name][0] >= MIN_LINE_S), key=lines.__getitem__)
    if len(names) < MIN_LINES:
        return set()
    similarities = np.array([lines[name][1] for name in names])
    windows = np.lib.stride_tricks.sliding_window_view(similarities, min(PEERS, len(names)))
    peers = windows[np.clip(np.arange(len(names)) - PEERS // 2, 0, len(windows) - 1)]
    usual = np.median(peers, axis=1)
    spread = 1.48 * np.median(np.abs(peers - usual[:, None]), axis=1)
    is_far = usual - similarities > np.maximum(COSINE_GAP, DEVIATIONS * spread)
    return {name for name, far in zip(names, is_far, strict=True) if far}
