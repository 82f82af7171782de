"""Kokoro's decoder in PyTorch, and teaching it a voice, on the real weights."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch

from besttake.audio.pitch import pitch_track_hz
from besttake.audio.sound import Audio
from besttake.engines.kokoro import model as kokoro_model
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.spec import TOKENIZER_FILE, WEIGHTS_FILE, KokoroSpec, Options
from besttake.engines.kokoro.voice import KokoroVoice
from besttake.engines.protocol import LearningRequest, LearntVoice, Reference, Request
from besttake.judges.registry import recogniser_spec
from besttake.models.weights import fetch, load
from tests.engines.kokoro.test_engine import SPOKEN, spectrum_db

SPEC = KokoroSpec.configure("kokoro", "en", Options(learning_steps=25))


@pytest.fixture(scope="module")
def kokoro():
    return load(SPEC)


@pytest.fixture(scope="module")
def clip(demo_voice):
    window = demo_voice.window(0, 700)
    (transcript,) = load(recogniser_spec("whisper-base", "en")).transcribe([window.audio], "en")
    return Reference(window.key, window.audio, transcript)


def learn(kokoro, clip, language="en", on_progress=lambda share: None):
    return LearntVoice(
        f"{clip.transcript} {language}", kokoro.learn(LearningRequest("", [clip], language), on_progress)
    )


@pytest.mark.slow
def test_the_decoder_gives_the_published_models_samples(kokoro, monkeypatch):
    monkeypatch.setattr(kokoro_model, "has_native_bf16", lambda device: False)
    folder, style, phonemes = fetch(SPEC)[0].folder, kokoro.style_map.mean_style, to_phonemes(SPOKEN, "en")
    exact = kokoro_model.KokoroModel(folder / WEIGHTS_FILE, folder / TOKENIZER_FILE)
    inputs = {"input_ids": [[0, *exact.tokens(phonemes), 0]], "style": style[None], "speed": np.ones(1, "f4")}
    published = onnxruntime.InferenceSession(folder / WEIGHTS_FILE).run(None, inputs)[0].ravel()

    def error(model):
        """The export's inverse STFT has a gain of 1.5."""
        difference = 1.5 * model.synthesise(phonemes, style).samples - published
        return np.linalg.norm(difference[20:-20]) / np.linalg.norm(published)

    assert error(exact) < 0.01
    assert error(kokoro.model) < 0.06


@pytest.mark.slow
def test_learning_brings_other_words_nearer_the_voice(kokoro, clip, demo_voice):
    shares = []
    asked = Request(SPOKEN, 0, clip, learnt=learn(kokoro, clip, on_progress=shares.append))
    takes = kokoro.speak([replace(asked, variant=name) for name in ("plain", "learnt")])
    unseen = spectrum_db(demo_voice.window(3000, 4700).audio)
    plain, learnt = (np.abs(spectrum_db(take) - unseen).mean() for take in takes)
    assert learnt < 0.95 * plain
    assert (shares[0], shares[-1], sorted(shares)) == (0, 1, shares)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("transcript", "language"),
    [
        ("Nobody had thought to bring a coat, and so all of us ran home through the storm.", "en"),
        ("", "en"),
        ("Sawubona", "zu"),
    ],
)
def test_nothing_is_learnt_from_a_transcript_that_is_wrong_or_cannot_be_read(
    kokoro, clip, transcript, language
):
    learnt = learn(kokoro, replace(clip, transcript=transcript), language)
    assert not KokoroVoice.from_bytes(learnt.data, "cpu").adapter
    asked = Request(SPOKEN, 0, clip, learnt=learnt)
    plain, default = kokoro.speak([replace(asked, variant="plain"), asked])
    assert np.array_equal(plain.samples, default.samples)


@pytest.mark.slow
def test_short_lines_gain_and_lose_no_word(kokoro, clip):
    lines = ["No!", "Only me.", "Stop.", "Go away!", "Of course."]
    takes = list(kokoro.speak([Request(line, 0, clip) for line in lines]))
    transcripts = load(recogniser_spec("whisper-base", "en")).transcribe(takes, "en")
    assert [each.strip(" .!").lower() for each in transcripts] == [each.strip(".!").lower() for each in lines]


def test_options_leave_only_the_variants_that_differ():
    def variants(**options):
        spec = KokoroSpec.configure("kokoro", "en", Options(**options))
        return [spec.options.amounts(name) for name in spec.variants]

    assert variants(learning_steps=0) == [(0, 1), (0, None)]
    assert variants(strength=0.5) == [(1, 0.5), (0.85, 0.5), (0, 0.5)]
    assert KokoroSpec.configure("kokoro", "en", Options(learning_steps=0)).learning_settings is None


def test_a_pitch_track_follows_a_glide_and_leaves_out_silence():
    hz = np.linspace(100, 160, 24_000)
    wave = torch.sin(2 * torch.pi * torch.tensor(hz).cumsum(0) / 24_000).float().numpy()
    track = pitch_track_hz(
        Audio(np.pad(wave, (0, 12_000)) + 1e-4 * np.random.default_rng(0).normal(size=36_000), 24_000), 0.0125
    )
    assert track[3:77] == pytest.approx(hz[150::300][3:77], rel=0.02)
    assert np.isnan(track[84:118]).all()
