"""The one number by which takes are ranked."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def score(similarity: float, cer: float, weight: float) -> float:
    """CER is never negative, so `cer=0` gives the most that an unheard take can reach."""
    return weight * (1 - cer) + (1 - weight) * similarity


def mean_cosine(embedding: NDArray[np.float32], others: Sequence[NDArray[np.float32]]) -> float:
    """Embeddings are of unit length."""
    return float(np.mean(np.asarray(others, float) @ embedding))
