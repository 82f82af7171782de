"""The one number by which takes are ranked."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Name = TypeVar("Name")
PEERS = 15
"""A short clip is less like any voice, so a line is compared with this many that are nearest in length."""
MIN_LINES = 8
MIN_LINE_S = 1.5
"""Below this, a speaker model's verdict says little."""


def score(similarity: float, cer: float, weight: float) -> float:
    """CER is never negative, so `cer=0` gives the most that an unheard take can reach."""
    return weight * (1 - cer) + (1 - weight) * similarity


def mean_cosine(embedding: NDArray[np.float32], others: Sequence[NDArray[np.float32]]) -> float:
    """Embeddings are of unit length."""
    return float(np.mean(np.asarray(others, float) @ embedding))


# An outlier is this far below its peers' median both in robust standard deviations and in cosine.
DEVIATIONS, COSINE_GAP = 5.0, 0.1


def outliers(lines: Mapping[Name, tuple[float, float]]) -> set[Name]:
    """`lines` has each one's seconds and similarity."""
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
