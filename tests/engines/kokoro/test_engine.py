"""The kokoro engine on its real weights, with nothing learnt."""

from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from besttake.audio.levels import frame_levels
from besttake.audio.pitch import voiced_pitch_hz
from besttake.audio.sound import Audio
from besttake.audio.spectra import RATE, mel_power
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.spec import LANGUAGES, KokoroSpec, Options
from besttake.engines.kokoro.spectral_matching import VoiceSpectra, match_spectra
from besttake.engines.kokoro.style_map import speaker_features
from besttake.engines.protocol import Reference, Request
from besttake.judges.registry import recogniser_spec
from besttake.metrics.error_rates import NO_ERRORS, count_errors
from besttake.models.weights import load
from besttake.search.sentences import SENTENCES
from besttake.text.readers.files import read_text
from besttake.voices.recordings import load_voice

SPOKEN = "We walked home along the river in the rain."


@pytest.fixture(scope="module")
def kokoro():
    return load(KokoroSpec.configure("kokoro", "en", Options(learning_steps=0)))


def request(voice, seed=0):
    first_slice, whole = voice.window(0, 1000), voice.window(0, 3000)
    return Request(
        SPOKEN, seed, Reference(first_slice.key, first_slice.audio), Reference(whole.key, whole.audio)
    )


def spectrum_db(audio):
    decibels = 10 * np.log10(mel_power(audio.at_rate(RATE).samples, 24) + 1e-12).mean(axis=0)
    return decibels - decibels.mean()


@pytest.mark.slow
def test_the_seed_alone_decides_a_take(kokoro, demo_voice):
    first, other, again = kokoro.speak([request(demo_voice, seed) for seed in (1, 2, 1)])
    assert np.array_equal(first.samples, again.samples)
    assert not np.array_equal(first.samples, other.samples)


@pytest.mark.slow
def test_each_step_brings_the_take_nearer_the_voice(kokoro, demo_voice):
    asked, phonemes = request(demo_voice), to_phonemes(SPOKEN, "en")
    spectra = VoiceSpectra.of(asked.voice.audio)
    fitted = kokoro.model.synthesise(
        phonemes, kokoro.style_map.predict(speaker_features(asked.slice.audio, kokoro.encoder))
    )
    steps = [
        kokoro.model.synthesise(phonemes, kokoro.style_map.mean_style),
        fitted,
        match_spectra(fitted, spectra, strength=0),
        match_spectra(fitted, spectra, strength=1),
    ]
    *takes, held_out = kokoro.encoder.embed([*steps, demo_voice.window(3000, 4700).audio])
    assert (np.diff(np.array(takes) @ held_out) > 0).all()


@pytest.mark.slow
def test_real_speakers_are_told_apart_and_keep_their_pitch(kokoro, real_speech):
    names = ("librispeech-19", "librispeech-26", "arctic-bdl", "arctic-slt")
    voices = [load_voice(real_speech / "voices" / f"{name}.flac") for name in names]
    takes = list(kokoro.speak([request(voice) for voice in voices]))
    held_out = [voice.window(6000, 8000).audio for voice in voices]
    cosines = np.array(kokoro.encoder.embed(takes)) @ np.array(kokoro.encoder.embed(held_out)).T
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2, 3]
    for take, speech in zip(takes, held_out, strict=True):
        assert np.median(voiced_pitch_hz(take)) == pytest.approx(np.median(voiced_pitch_hz(speech)), rel=0.25)


def test_spectral_matching_undoes_a_filter_and_leaves_the_loudness_alone(demo_voice):
    speech = demo_voice.window(3000, 4000).audio
    low = sosfilt(butter(1, 1500, fs=speech.rate, output="sos"), speech.samples)
    muffled = Audio(low.astype(np.float32), speech.rate)

    spectra = VoiceSpectra.of(demo_voice.window(0, 3000).audio)

    matched, unmuffled = (match_spectra(each, spectra, strength=1) for each in (muffled, speech))

    assert np.abs(spectrum_db(muffled) - spectrum_db(speech)).mean() > 3
    assert np.abs(spectrum_db(matched) - spectrum_db(unmuffled)).mean() < 0.5
    loud = frame_levels(muffled) > -40
    assert np.median(np.abs(frame_levels(matched) - frame_levels(muffled))[loud]) < 1


def test_spectral_matching_leaves_silence_silent(demo_voice):
    silence = Audio(np.zeros(24_000, np.float32), 24_000)
    assert not match_spectra(
        silence, VoiceSpectra.of(demo_voice.window(0, 300).audio), strength=1
    ).samples.any()


@pytest.mark.slow
def test_a_slice_with_no_pitch_still_gets_a_style(kokoro):
    noise = np.random.default_rng(0).normal(0, 0.1, 48_000) * (np.arange(48_000) % 8_000 < 6_000)
    features = speaker_features(Audio(noise.astype(np.float32), RATE), kokoro.encoder)
    assert np.isnan(features).any()
    assert np.isfinite(kokoro.style_map.predict(features)).all()


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_phoneme_of_a_language_is_dropped_for_want_of_a_token(kokoro, language):
    phonemes = to_phonemes(
        " ".join(SENTENCES[language]) + {"de": " Glück", "pl": " źle"}.get(language, ""), language
    )
    assert set(phonemes) <= kokoro.model._ids.keys()


def test_a_danda_ends_a_sentence():
    assert to_phonemes("कल मिलो।", "hi").endswith(".")


def test_a_latin_name_in_chinese_is_said_as_in_english():
    assert to_phonemes("Allan", "en") in to_phonemes("我是Allan。", "zh")


@pytest.mark.parametrize(
    ("language", "spoken", "unspeakable"),
    [("en", "Zoë flew to Tōkyō!", ""), ("fr", "« Ça » va 你 好 你", "你好"), ("zh", "你好，Allan สวัส", "สวั")],
)
def test_other_scripts_are_reported(language, spoken, unspeakable):
    assert KokoroSpec.configure("kokoro", language, Options()).unspeakable(spoken, weights=()) == unspeakable


@pytest.mark.slow
def test_a_french_accent_makes_american_speakers_french_clearer(real_speech):
    """Over several lines, since another processor's rounding can change a word of any one."""
    lines = read_text(real_speech / "lines" / "fr.txt").lines
    texts = [line.text for line in lines if 50 <= len(line.text) <= 90 and line.text[1:].islower()][:6]
    voices = [load_voice(real_speech / "voices" / f"arctic-{name}.flac") for name in ("bdl", "slt")]
    asked = [replace(request(voices[at % 2]), spoken=text, variant="plain") for at, text in enumerate(texts)]
    recogniser = load(recogniser_spec("whisper-base", "fr"))

    def cer(**options):
        engine = load(KokoroSpec.configure("kokoro", "fr", Options(learning_steps=0, **options)))
        heard = recogniser.transcribe(list(engine.speak(asked)), "fr")
        return sum(map(count_errors, texts, heard, repeat("fr")), NO_ERRORS).cer

    without, by_default = cer(accent=0), cer()
    assert by_default < min(0.06, 0.75 * without)
