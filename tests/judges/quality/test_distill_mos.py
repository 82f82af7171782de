"""Distill-MOS against its makers' own forward pass. The weights come with their package."""

import numpy as np
import pytest
import soundfile
import torch
from distillmos import ConvTransformerSQAModel

from besttake.audio.sound import Audio
from besttake.errors import ModelError
from besttake.judges.quality.distill_mos import model
from besttake.judges.registry import quality_spec
from besttake.models import cuda
from besttake.models.weights import fetch, load
from tests.conftest import DEMO
from tests.support.devices import CARD

RATE = 16_000


@pytest.fixture(scope="module")
def judge():
    return load(quality_spec("distill-mos"))


@pytest.fixture(scope="module")
def speech():
    samples, rate = soundfile.read(DEMO.parent / "demo" / "synthetic-piper.ogg", dtype="float32")
    samples = Audio(samples, rate).at_rate(RATE).samples[RATE // 2 :]
    return lambda seconds: Audio(samples[: round(seconds * RATE)], RATE)


@pytest.mark.parametrize("seconds", [0.005, 1.003, 7.5, 8.5])
@pytest.mark.slow
def test_it_gives_the_makers_score_where_their_windows_are_its_own(judge, speech, seconds):
    clip = speech(seconds)
    with torch.inference_mode():
        theirs = ConvTransformerSQAModel().eval()(torch.tensor(clip.samples)[None]).item()
    assert judge.predict_mos([clip]) == pytest.approx([theirs], abs=1e-4)


def test_noise_lowers_the_score_whatever_else_is_in_the_batch(judge, speech):
    clean = speech(2)
    noise = np.random.default_rng(0).normal(0, 0.05, len(clean.samples)).astype(np.float32)
    with_noise, without, _ = judge.predict_mos([Audio(clean.samples + noise, RATE), clean, speech(3)])
    assert with_noise < without - 1
    assert judge.predict_mos([clean]) == [without]


@pytest.mark.slow
def test_a_cards_passes_have_one_shape_and_give_the_same_scores(judge, speech, monkeypatch):
    clips = [speech(seconds) for seconds in (0.005, 3, 16, 7.68)]
    alone, shapes, features = judge.predict_mos(clips), [], judge._features
    monkeypatch.setattr(cuda, "wants_fixed_shapes", lambda device: True)
    monkeypatch.setattr(model, "PASS_WINDOWS", 4)
    monkeypatch.setattr(judge, "_features", lambda waves: shapes.append(waves.shape) or features(waves))
    assert judge.predict_mos(clips) == pytest.approx(alone, abs=1e-5)
    assert shapes == [(4, model.WINDOW_SAMPLES)] * 2


@pytest.mark.parametrize("device", [CARD])
def test_a_card_gives_the_scores_of_a_cpu(judge, speech, device):
    clips = [speech(seconds) for seconds in (1, 5, 10)]
    on_card = load(quality_spec("distill-mos"), device)
    assert on_card.predict_mos(clips) == pytest.approx(judge.predict_mos(clips), abs=0.01)


def test_loading_prints_nothing(capfd):
    load(quality_spec("distill-mos"))
    assert capfd.readouterr() == ("", "")


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setattr("besttake.models.weights.find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"distillmos is missing.*name another judge"):
        fetch(quality_spec("distill-mos"))
