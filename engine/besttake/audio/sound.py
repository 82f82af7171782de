"""`Audio`, the record that holds samples and their rate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
SYNTHETIC = "Synthetic speech, made with besttake"
"""The comment in the metadata of every audio file that holds synthetic speech."""


@dataclass(frozen=True, eq=False)
class Audio:
    """Mono samples, with full scale at 1."""

    samples: Samples
    rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.rate

    def at_rate(self, rate: int) -> "Audio":
        if rate == self.rate:
            return self
        import soxr

        return Audio(soxr.resample(self.samples, self.rate, rate), rate)
