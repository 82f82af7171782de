"""Resampling on a device, against soxr on the host."""

import numpy as np
import pytest

from besttake.models.resampling import resample
from tests.support.judges import bursts


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 24_000, 44_100, 44_101, 48_000])
@pytest.mark.parametrize("seconds", [0, 0.0001, 0.5003])
def test_it_gives_soxrs_samples(rate, seconds):
    clip = bursts(seconds, rate=rate)
    expected = clip.at_rate(16_000).samples
    np.testing.assert_allclose(resample(clip.samples, rate, 16_000, "cpu"), expected, atol=1e-6)
