import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from besttake.audio.sound import Audio
from besttake.metrics.acoustics import RATE, compare_acoustics


def buzz(start_hz, end_hz, seconds=1.0):
    phase = np.cumsum(np.linspace(start_hz, end_hz, round(seconds * RATE))) / RATE
    return Audio((0.2 * (phase % 1 - 0.5)).astype(np.float32), RATE)


@pytest.mark.slow
def test_level_rate_and_silence_around_the_speech_count_for_next_to_nothing(demo_voice):
    real = demo_voice.window(0, 300).audio
    padded = Audio(np.pad(real.samples / 4, real.rate), real.rate).at_rate(48_000)
    dull = Audio(
        sosfilt(butter(2, 700, fs=real.rate, output="sos"), real.samples).astype(np.float32), real.rate
    )
    same, filtered = compare_acoustics(padded, real), compare_acoustics(dull, real)
    assert same.mcd < filtered.mcd / 4
    assert (same.f0_rmse_hz, same.f0_correlation, same.voicing_error) == pytest.approx((0, 1, 0), abs=0.02)


@pytest.mark.slow
def test_a_pitch_that_is_off_by_a_constant_keeps_its_correlation():
    found = compare_acoustics(buzz(150, 190), buzz(140, 180))
    assert found.f0_rmse_hz == pytest.approx(10, abs=5)
    assert found.f0_correlation > 0.9


def test_a_whisper_has_no_pitch_to_compare_and_its_voicing_is_wrong():
    noise = Audio(np.random.default_rng(0).normal(0, 0.1, RATE).astype(np.float32), RATE)
    found = compare_acoustics(noise, buzz(140, 180))
    assert (found.f0_rmse_hz, found.f0_correlation) == (None, None)
    assert found.voicing_error > 0.9
