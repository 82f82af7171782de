import numpy as np
import pytest

from besttake.audio.edit import LEVEL_DB, join, trim_and_level
from besttake.audio.encode import from_bytes, to_bytes
from besttake.audio.levels import frame_levels, speech_level_db
from besttake.audio.pitch import voiced_pitch_hz
from besttake.audio.sound import Audio

RATE = 16_000


def tone(seconds, amplitude, hz=110):
    return amplitude * np.cos(2 * np.pi * hz * np.arange(round(seconds * RATE), dtype=np.float32) / RATE)


def audio(*pieces):
    return Audio(np.concatenate(pieces, dtype=np.float32), RATE)


def test_silent_edges_are_trimmed_but_a_faint_consonant_is_not():
    take = audio(tone(3, 0), tone(1, 0.5), tone(0.2, 0.008, hz=5000), tone(3, 0))
    assert trim_and_level(take).seconds == pytest.approx(1.2 + 2 * 0.04, abs=0.011)


@pytest.mark.parametrize("amplitude", [0.01, 0.2, 3.0])
def test_takes_are_brought_to_one_level(amplitude):
    assert speech_level_db(frame_levels(trim_and_level(audio(tone(1, amplitude))))) == pytest.approx(
        LEVEL_DB, abs=0.3
    )


def test_levelling_never_clips():
    take = audio(tone(2, 0.01))
    take.samples[5000] = 0.5
    assert np.abs(trim_and_level(take).samples).max() < 1


def test_takes_that_end_far_from_zero_join_without_a_step():
    take = trim_and_level(audio(tone(1, 0.5)))
    steepest_within = np.abs(np.diff(take.samples[1000:-1000])).max()
    assert np.abs(np.diff(join([take, take], [0]).samples)).max() < 1.1 * steepest_within


def test_the_store_is_lossless():
    stored = from_bytes(to_bytes(audio(tone(1, 0.7)), "FLAC"))
    assert np.array_equal(from_bytes(to_bytes(stored, "WAV")).samples, stored.samples)


@pytest.mark.parametrize("hz", [70, 118, 233, 400])
def test_pitch_is_the_fundamental_even_under_a_louder_harmonic(hz):
    assert np.median(voiced_pitch_hz(audio(tone(1, 0.2, hz) + tone(1, 0.3, 2 * hz)))) == pytest.approx(
        hz, rel=0.01
    )


def test_noise_has_no_pitch():
    assert not len(voiced_pitch_hz(audio(np.random.default_rng(0).normal(0, 0.1, RATE))))
