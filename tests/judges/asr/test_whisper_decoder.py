"""Our own Whisper decoder, against transformers' `generate`, on random weights."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensorMode,
)
from torch.fx.experimental.proxy_tensor import make_fx
from transformers import WhisperFeatureExtractor

from besttake.audio.sound import Audio
from besttake.judges.asr.whisper import decoder, recogniser
from besttake.judges.asr.whisper.decoder import GreedyDecoder, slot_bytes
from besttake.judges.asr.whisper.features import LogMel
from besttake.judges.asr.whisper.network import Network
from besttake.judges.asr.whisper.recogniser import Whisper
from besttake.models.budgets import ModelBudget, Reserving
from tests.support.devices import CARD_SIZE, needs_cuda
from tests.support.judges import WHISPER_TOKENS, bursts, plain_whisper, write_whisper

CLIPS = [bursts(0.3, 1, 24_000), bursts(8, 2, 44_100), bursts(0), bursts(30, 3), bursts(3, 4, 24_000)]
# The ids of a tiny random Whisper's special tokens.
END, FRENCH, TRANSCRIBE, NO_TIMESTAMPS = 1000, 1008, 1103, 1107
OLDER = dict.fromkeys(("is_multilingual", "lang_to_id", "task_to_id", "no_timestamps_token_id"))
GENERATION_CONFIGS = {
    "English only": OLDER | {"is_multilingual": False, "no_timestamps_token_id": NO_TIMESTAMPS},
    "older": OLDER,
    "older, with forced tokens": OLDER | {"forced_decoder_ids": [[1, FRENCH], [2, TRANSCRIBE]]},
    "older, with detection": {"is_multilingual": None, "forced_decoder_ids": [[1, None], [2, TRANSCRIBE]]},
    "tuned for one language": {"language": "hindi", "task": "translate", "return_timestamps": True},
    "nothing suppressed": {"suppress_tokens": [], "begin_suppress_tokens": None},
    "much suppressed at first": {"begin_suppress_tokens": list(range(950))},
    "several end tokens": {"eos_token_id": [END]},
    "repetition penalty": {"repetition_penalty": 1.5},
}


@pytest.fixture(autouse=True)
def in_fp32(monkeypatch):
    """Random weights make every choice of token a near tie."""
    monkeypatch.setattr("besttake.models.cuda.has_native_bf16", lambda device: False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_whisper(tmp_path_factory.mktemp("whisper"), "tiny")


@pytest.fixture(scope="module")
def model(folder):
    return Network(folder, "cpu", torch.float32)


@pytest.fixture(scope="module")
def expected(folder):
    return one_by_one(folder, CLIPS, "en")


@pytest.fixture
def whisper(folder):
    return Whisper(folder, "cpu")


@pytest.fixture
def steps(monkeypatch):
    """Makes each step a trace, which like a graph replays the same operations on the same tensors."""
    replays = []

    def traced(step, device, warn):
        trace = make_fx(lambda: step())()
        return lambda: replays.append(trace())

    monkeypatch.setattr(decoder, "captured", traced)
    return replays


def one_by_one(folder, clips, language):
    plain = plain_whisper(folder)
    return [plain([clip], language)[0] for clip in clips]


def test_the_random_whisper_writes_words_that_depend_on_the_clip_up_to_its_cap(expected):
    assert [len(text.split()) for text in expected] == [
        24,
        WHISPER_TOKENS,
        16,
        WHISPER_TOKENS,
        WHISPER_TOKENS,
    ]
    assert all(text.replace(" ", "").isalpha() and text.islower() for text in expected)
    assert len(set(expected)) == len(CLIPS)


def test_features_are_those_of_transformers(folder):
    extractor = WhisperFeatureExtractor.from_pretrained(folder)
    waves = [clip.at_rate(16_000).samples for clip in CLIPS]
    plain = extractor(waves, sampling_rate=16_000, return_tensors="pt").input_features
    assert (LogMel(extractor.feature_size, "cpu")(CLIPS) - plain).abs().max() < 1e-3


@pytest.mark.parametrize("slots", [None, 2, 8])
def test_any_number_of_clips_get_the_transcripts_of_transformers(whisper, expected, slots):
    if slots:
        whisper.reserve(ModelBudget(slots), pytest.fail)
    assert whisper.transcribe(CLIPS, "en") == expected
    assert whisper.transcribe([], "en") == []


@pytest.mark.slow
def test_a_replayed_step_gives_the_same_transcripts_and_stops_soon_after_the_last_clip(
    whisper, folder, expected, steps
):
    whisper.reserve(ModelBudget(8), pytest.fail)
    assert whisper.transcribe(CLIPS, "en") == expected
    assert WHISPER_TOKENS < len(steps) < 4 + WHISPER_TOKENS + decoder.GRAPH_STEPS_PER_CHECK
    assert whisper.transcribe(CLIPS[:2], None) == one_by_one(folder, CLIPS[:2], None) != expected[:2]


@pytest.mark.slow
@pytest.mark.parametrize("name", GENERATION_CONFIGS)
def test_a_generation_config_is_read_as_transformers_reads_it(name, folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "whisper") / "generation_config.json"
    options = json.loads(path.read_text()) | GENERATION_CONFIGS[name]
    path.write_text(json.dumps({key: value for key, value in options.items() if value is not None}))
    whisper, warnings = Whisper(path.parent, "cpu"), []
    whisper.reserve(ModelBudget(2), warnings.append)
    assert len(warnings) == (name == "repetition penalty")
    for language in ("en", None):
        assert whisper.transcribe(CLIPS[:2], language) == one_by_one(path.parent, CLIPS[:2], language)


@pytest.mark.parametrize("positions", [[10], [10, 11]])
def test_timestamps_are_treated_as_transformers_treats_them(positions, folder, tmp_path):
    path = shutil.copytree(folder, tmp_path / "whisper") / "model.safetensors"
    tensors = load_file(path)
    # The timestamp of 20 s comes at these positions, by the channel that otherwise brings the end.
    tensors["model.decoder.embed_tokens.weight"][NO_TIMESTAMPS + 1001, 0] = -0.5
    tensors["model.decoder.embed_positions.weight"][positions, 0] = -4000
    save_file(tensors, path)
    (text,) = Whisper(path.parent, "cpu").transcribe(CLIPS[1:2], "en")
    assert [text] == one_by_one(path.parent, CLIPS[1:2], "en")
    assert len(text.split()) == (WHISPER_TOKENS - 1 if len(positions) == 1 else 14)


def test_a_clip_that_is_not_numbers_spoils_neither_its_neighbours_nor_its_slot(whisper, expected):
    whisper.reserve(ModelBudget(2), pytest.fail)
    broken = Audio(np.full(24_000, np.nan, np.float32), 24_000)
    assert whisper.transcribe([CLIPS[1], broken], "en")[0] == expected[1]
    assert whisper.transcribe(CLIPS[:2], "en") == expected[:2]


def test_the_encoder_is_given_only_the_clips_and_only_a_few_at_once(whisper, monkeypatch):
    monkeypatch.setattr("besttake.judges.asr.whisper.recogniser.ENCODER_BYTES", 50e6)
    sizes, encode = [], recogniser.encode
    monkeypatch.setattr(recogniser, "encode", lambda *given: sizes.append(len(given[1])) or encode(*given))
    whisper.reserve(ModelBudget(8), pytest.fail)
    whisper.transcribe(CLIPS, None)
    assert sizes == [2, 2, 1]


def test_a_cache_is_kept_while_it_suits_the_budget(whisper, model, monkeypatch):
    built = []

    def build(model, slots, warn):
        built.append(slots)
        return GreedyDecoder(model, slots, warn)

    monkeypatch.setattr("besttake.judges.asr.whisper.recogniser.GreedyDecoder", build)
    one = slot_bytes(model)
    budgets = [
        ModelBudget(4),
        ModelBudget(4),
        ModelBudget(2, 4 * one),
        ModelBudget(6),
        ModelBudget(6, 3.5 * one),
        ModelBudget(6, 0),
    ]
    assert isinstance(whisper, Reserving)
    assert [whisper.reserve(budget, pytest.fail) for budget in budgets] == [4, 4, 2, 6, 3, 1]
    assert built == [4, 6, 3, 1]


def test_a_slot_is_as_large_as_it_is_said_to_be(model):
    cached = GreedyDecoder(model, 3, pytest.fail)
    assert cached._self_cache.nbytes + cached._cross_cache.nbytes == 3 * slot_bytes(model)


def test_the_fast_path_error_shows_a_wrong_attention(whisper, folder, monkeypatch):
    assert whisper.fast_path_error() < 1e-4
    attend = decoder.cached_attention("cpu", torch.float32)
    monkeypatch.setattr(decoder, "cached_attention", lambda *_: lambda *qkv: attend(*qkv[:3], qkv[3] + 1))
    assert Whisper(folder, "cpu").fast_path_error() > 0.01


def test_a_cpu_with_bf16_runs_in_it_and_stays_close_to_fp32(whisper, folder, monkeypatch):
    monkeypatch.setattr("besttake.models.cuda.has_native_bf16", lambda device: True)
    fast = Whisper(folder, "cpu")
    with torch.inference_mode():
        (plain,), (together,), (alone,) = (
            whisper._encode(CLIPS[:2]),
            fast._encode(CLIPS[:2]),
            fast._encode(CLIPS[1:2]),
        )
    assert (plain.dtype, together.dtype) == (torch.float32, torch.bfloat16)
    assert (together - plain).norm() < 0.02 * plain.norm()
    assert torch.equal(together[1:], alone)


def test_a_checkpoint_with_only_the_older_tokenizer_files_gives_the_same(folder, expected, tmp_path):
    older = shutil.copytree(folder, tmp_path / "whisper")
    (older / "vocab.json").write_text(
        json.dumps(json.loads((older / "tokenizer.json").read_text())["model"]["vocab"])
    )
    (older / "tokenizer.json").unlink()
    assert Whisper(older, "cpu").transcribe(CLIPS[:2], "en") == expected[:2]


@pytest.mark.slow
def test_an_ordinary_transcript_needs_no_transformers_and_a_long_clip_no_second_copy(folder, whisper):
    program = f"""
import sys, numpy, pathlib
from besttake.audio.sound import Audio
from besttake.judges.asr.whisper.recogniser import Whisper
assert Whisper(pathlib.Path({str(folder)!r}), "cpu").transcribe([Audio(numpy.zeros(800, "f4"), 8000)], "fr")
assert "transformers" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert whisper.transcribe([bursts(31)], "en")[0]
    ours = {each.data_ptr() for each in whisper._network.tensors.values()}
    assert {each.data_ptr() for each in whisper._plain._model.parameters()} == ours


def step_on_fake_tensors(model):
    with FakeTensorMode(allow_non_fake_inputs=True), torch.inference_mode():
        GreedyDecoder(model, 3, pytest.fail).step(3)


def test_a_step_never_waits_for_the_host_and_has_no_shape_that_depends_on_data(model):
    step_on_fake_tensors(model)


@pytest.mark.parametrize(
    ("fault", "error"),
    [(lambda x: x.max().item(), DataDependentOutputException), (torch.nonzero, DynamicOutputShapeException)],
)
def test_fake_tensors_would_show_either_fault(model, fault, error, monkeypatch):
    monkeypatch.setattr(decoder, "feed_forward", lambda x, layer: fault(x))
    with pytest.raises(error):
        step_on_fake_tensors(model)


@pytest.mark.gpu
@needs_cuda
def test_on_a_card_the_graph_gives_the_transcripts_of_the_plain_step(folder, monkeypatch, device="cuda:0"):
    def transcripts():
        whisper = Whisper(folder, device)
        whisper.reserve(ModelBudget(8), pytest.fail)
        return [whisper.transcribe(CLIPS * 2, language) for language in ("en", None)]

    graphed = transcripts()
    assert [len(text.split()) for text in graphed[0][:3]] == [24, WHISPER_TOKENS, 16]
    # Steps of the same shapes run the same kernels, so that not even rounding can differ.
    monkeypatch.setattr(decoder, "captured", lambda step, *_: lambda: step())
    assert graphed == transcripts()


@pytest.mark.gpu
@needs_cuda
def test_on_a_card_in_fp32_the_transcripts_are_those_of_transformers(
    folder, expected, monkeypatch, device="cuda:0"
):
    monkeypatch.setattr("besttake.judges.asr.whisper.recogniser.precision", lambda *_, **__: torch.float32)
    whisper = Whisper(folder, device)
    whisper.reserve(ModelBudget(8), pytest.fail)
    assert whisper.transcribe(CLIPS, "en") == expected


@pytest.mark.gpu
@needs_cuda
def test_on_a_card_at_full_size_the_logits_are_those_of_transformers(tmp_path, device="cuda:0"):
    whisper = Whisper(write_whisper(tmp_path, CARD_SIZE), device)
    whisper.reserve(ModelBudget(4), pytest.fail)
    assert whisper.fast_path_error() < 0.02
    assert [len(text.split()) for text in whisper.transcribe(CLIPS[:2], "en")] == [24, WHISPER_TOKENS]
