import numpy as np
import pytest

from besttake.audio.sound import Audio
from besttake.metrics.prosody import prosody_profile, prosody_similarity
from besttake.voices.recordings import load_voice

RATE = 16_000


def speech(hz=150, semitones=3, decibels=6, per_s=1.0, gain=0.1, seconds=6):
    t = np.arange(seconds * RATE) / RATE
    pitch = hz * 2 ** (semitones * np.sin(2 * np.pi * per_s * t) / 12)
    level = gain * 10 ** (decibels * np.sin(2 * np.pi * 1.3 * per_s * t) / 20)
    return Audio((level * np.sin(2 * np.pi * pitch.cumsum() / RATE)).astype(np.float32), RATE)


def likeness(clip, voice):
    return prosody_similarity(prosody_profile(clip), prosody_profile(voice))


def test_the_level_the_rate_and_the_length_do_not_matter():
    assert likeness(speech(gain=0.02, seconds=10).at_rate(44_100), speech()) > 0.97


@pytest.mark.parametrize("change", [{"hz": 220}, {"semitones": 0}, {"decibels": 0}, {"per_s": 2.5}])
def test_another_register_a_monotone_a_flat_level_and_another_tempo_all_count(change):
    assert likeness(speech(**change), speech()) < 0.7


def test_a_whisper_is_unlike_a_voice_and_like_a_whisper():
    first, second = (
        Audio(np.abs(speech().samples) * np.random.default_rng(seed).normal(size=6 * RATE).astype("f4"), RATE)
        for seed in (0, 1)
    )
    assert likeness(first, speech()) == 0
    assert likeness(first, second) > 0.9
    assert likeness(Audio(first.samples[:400], RATE), speech()) == 0


@pytest.mark.slow
def test_real_speakers_are_most_like_themselves(real_speech):
    names = "librispeech-19", "librispeech-26", "arctic-bdl", "arctic-slt"
    voices = [load_voice(real_speech / "voices" / f"{name}.flac") for name in names]
    table = [[likeness(a.window(6000, 8000).audio, b.window(0, 4500).audio) for b in voices] for a in voices]
    assert np.argmax(table, axis=1).tolist() == [0, 1, 2, 3]
