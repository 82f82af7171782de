"""Where a judge whose network reads a fixed length starts its windows in a clip."""

from math import ceil

import numpy as np


def window_starts(length: int, window: int) -> list[int]:
    """Of the fewest windows that cover the clip, evenly spread. All are in samples."""
    return [int(start) for start in np.linspace(0, max(0, length - window), ceil(length / window))]
