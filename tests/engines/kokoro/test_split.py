"""The cache of Kokoro's parts, on its real weights."""

import numpy as np
import pytest

from besttake.engines.kokoro import split
from besttake.engines.kokoro.phonemes import to_phonemes
from besttake.engines.kokoro.spec import KokoroSpec, Options
from besttake.models.weights import load


def spoken():
    engine = load(KokoroSpec.configure("kokoro", "en", Options(learning_steps=0)))
    return engine.model.synthesise(to_phonemes("Good night.", "en"), engine.style_map.mean_style).samples


@pytest.fixture
def splits(monkeypatch):
    calls, real = [], split._split
    monkeypatch.setattr(split, "_split", lambda weights: calls.append(weights) or real(weights))
    return calls


@pytest.mark.slow
def test_the_model_is_split_once_and_again_only_if_its_parts_are_damaged(tmp_path, monkeypatch, splits):
    monkeypatch.setattr(split, "user_cache_path", lambda _: tmp_path)
    first = spoken()
    assert np.array_equal(spoken(), first)
    assert len(splits) == 1

    (predictor,) = tmp_path.rglob("predictor.onnx")
    predictor.write_bytes(predictor.read_bytes()[:1000])
    assert np.array_equal(spoken(), first)
    assert np.array_equal(spoken(), first)
    assert len(splits) == 2


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch, splits):
    (tmp_path / "file").touch()
    monkeypatch.setattr(split, "user_cache_path", lambda _: tmp_path / "file")
    assert np.abs(spoken()).max() > 0.05
    assert len(splits) == 1
