"""The overall score of DNSMOS P.835 (Reddy, Gopal and Cutler, 2022)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from besttake.audio.sound import Audio
from besttake.judges.protocol import RATE
from besttake.judges.quality.windows import window_starts
from besttake.models.onnx_runtime import cpu_session, map_on_cores

WINDOW = 144_160
"""9.01 s. A shorter clip is repeated to fill it."""
CALIBRATION = (-0.06766283, 1.11546468, 0.04602535)
"""The makers' polynomial, from the network's output to a mean opinion score."""


class DnsMos:
    def __init__(self, weights: Path) -> None:
        self._session = cpu_session(weights)

    def predict_mos(self, clips: Sequence[Audio]) -> list[float]:
        return map_on_cores(self._predict, clips)

    def _predict(self, clip: Audio) -> float:
        """The mean over the fewest windows that cover the clip. The makers start one every second."""
        samples = clip.at_rate(RATE).samples.astype(np.float32)
        samples = np.resize(samples, max(len(samples), WINDOW))
        starts = window_starts(len(samples), WINDOW)
        windows = (samples[None, start : start + WINDOW] for start in starts)
        overall = [self._session.run(None, {"input_1": each})[0][0, 2] for each in windows]
        return float(np.polyval(CALIBRATION, overall).mean())
