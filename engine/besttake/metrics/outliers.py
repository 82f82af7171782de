"""Find the lines that are far less like their voice than its other lines are."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

Name = TypeVar("Name")

PEERS = 15
"""A short clip is less like any voice, so a line is compared with this many that are nearest in length."""
FEWEST_LINES = 8
SHORTEST_S = 1.5
"""Below this, a speaker model's verdict says little."""
# An outlier is this far below its peers' median both in robust standard deviations and in cosine.
DEVIATIONS, COSINE = 5.0, 0.1


def outliers(lines: Mapping[Name, tuple[float, float]]) -> set[Name]:
    """`lines` has each one's seconds and similarity."""
    names = sorted((name for name in lines if lines[name][0] >= SHORTEST_S), key=lines.__getitem__)
    if len(names) < FEWEST_LINES:
        return set()
    similarities = np.array([lines[name][1] for name in names])
    windows = np.lib.stride_tricks.sliding_window_view(similarities, min(PEERS, len(names)))
    peers = windows[np.clip(np.arange(len(names)) - PEERS // 2, 0, len(windows) - 1)]
    usual = np.median(peers, axis=1)
    spread = 1.48 * np.median(np.abs(peers - usual[:, None]), axis=1)
    is_far = usual - similarities > np.maximum(COSINE, DEVIATIONS * spread)
    return {name for name, far in zip(names, is_far, strict=True) if far}
