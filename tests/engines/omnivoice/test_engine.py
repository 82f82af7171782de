"""OmniVoice's promises, on a tiny random checkpoint. test_oracle.py holds it to the makers'."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch._subclasses.fake_tensor import unset_fake_temporarily

from besttake.audio.sound import Audio
from besttake.engines.omnivoice.backbone import Backbone
from besttake.engines.omnivoice.config import ModelConfig
from besttake.engines.omnivoice.prompts import EncodedSlice, Prompt
from besttake.engines.omnivoice.sampler import Sampler
from besttake.engines.omnivoice.spec import Options
from besttake.engines.protocol import Reference
from besttake.engines.registry import engine_spec
from besttake.errors import ModelError
from besttake.models import cuda
from besttake.workers.synthesis import synthesise_batch
from tests.support.fake_card import valueless
from tests.support.omnivoice import SIZES, model_tensors, write_omnivoice
from tests.support.takes import alike, load_engine, mixed_requests, noise_slice, speak

REQUESTS = mixed_requests(6)
LAST_BIT = 2e-4


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_omnivoice(tmp_path_factory.mktemp("omnivoice"))


@pytest.fixture
def engine(model):
    return load_engine("omnivoice", model, steps=4)


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.slow
def test_a_take_does_not_depend_on_its_batch(model, temperature):
    engine = load_engine("omnivoice", model, steps=4, temperature=temperature)
    alone = [take for request in REQUESTS for take in speak(engine, [request])]
    assert alike(speak(engine, REQUESTS[::-1])[::-1], alone, LAST_BIT)
    assert len({take.seconds for take in alone}) > 3 and min(take.samples.std() for take in alone) > 0.01


def test_a_take_depends_on_its_seed_text_language_slice_and_transcript(engine):
    first = REQUESTS[0]
    changes = [{}, {"seed": 99}, {"spoken": "No, we will not wait for it."}, {"language": "de"}]
    changes += [{"slice": noise_slice(3.11)}, {"slice": replace(first.slice, transcript="Other words.")}]
    take, *others = speak(engine, [replace(first, **change) for change in changes])
    assert not any(alike([other], [take], within=0.1) for other in others)


def test_it_is_given_standard_arabic_and_all_languages_share_one_model(engine):
    arabic, standard = (engine.prompts.build(replace(REQUESTS[0], language=each)) for each in ("ar", "arb"))
    assert np.array_equal(arabic.tokens, standard.tokens)
    assert engine_spec("omnivoice", "ar", {}) == engine_spec("omnivoice", "hi", {})


@pytest.mark.parametrize("transcript", ["a", "and so on " * 60, "\u0640", ""])
@pytest.mark.slow
def test_a_wrong_transcript_does_not_set_its_length(engine, transcript):
    request = replace(REQUESTS[0], spoken="وصل القطار إلى المدينة.", slice=noise_slice(3.0, transcript))
    assert 1.4 < speak(engine, [request])[0].seconds < 4.8


def test_a_silent_slice_fails_alone(engine):
    silent = replace(REQUESTS[0], slice=Reference("silent", Audio(np.zeros(24_000, np.float32), 24_000)))
    takes = dict(synthesise_batch(engine, {"silent": silent, "sound": REQUESTS[0]}))
    assert "all silence" in str(takes["silent"]) and takes["sound"].seconds > 1


@pytest.mark.slow
def test_a_batch_is_halved_when_memory_runs_out_in_the_vocoder(engine, monkeypatch):
    expected, forward = speak(engine, REQUESTS), type(engine._codec.vocoder).forward

    failures = [torch.OutOfMemoryError("CUDA out of memory.")]

    def failing_once(*arguments):
        if failures:
            raise failures.pop()
        return forward(*arguments)

    monkeypatch.setattr(type(engine._codec.vocoder), "forward", failing_once)
    assert alike(speak(engine, REQUESTS), expected, LAST_BIT) and not failures


def test_the_fast_path_check_notices_attention_that_crosses_takes(engine, monkeypatch):
    assert engine.fast_path_error() < 1e-5
    whole = cuda.bidirectional_attention
    monkeypatch.setattr(cuda, "bidirectional_attention", lambda lengths, *rest: whole([sum(lengths)], *rest))
    assert engine.fast_path_error() > 0.05


@pytest.mark.parametrize(
    ("file", "tensor"),
    [("model.safetensors", "audio_heads.weight"), ("audio_tokenizer/model.safetensors", "fc2.weight")],
)
def test_a_checkpoint_with_a_tensor_missing_is_refused(model, tmp_path, file, tensor):
    folder = shutil.copytree(model, tmp_path / "model")
    tensors = load_file(folder / file)
    del tensors[tensor]
    save_file(tensors, folder / file, {"format": "pt"})
    with pytest.raises(ModelError, match=f"lacks the tensor {tensor}"):
        load_engine("omnivoice", folder)


@pytest.mark.parametrize("temperature", [0, 1])
def test_on_a_card_sampling_never_waits_for_a_value(fake_card, temperature, monkeypatch):
    size = SIZES["full"][0] | {"num_hidden_layers": 2}
    config = ModelConfig(llm_config=size | {"model_type": "qwen3", "vocab_size": 99, "rope_theta": 1e6})
    backbone = Backbone(valueless(lambda each: model_tensors(each, 99), size, "cuda", torch.float16), config)
    # There is no generator for a card that is not there.
    rand = torch.rand
    monkeypatch.setattr(Sampler, "_generator", lambda *_: torch.Generator())
    monkeypatch.setattr(torch, "rand", lambda *shape, **_: rand(shape, device="cuda"))
    slice_ = EncodedSlice(np.zeros((250, 8), np.int16), "", 1.0)
    prompts = [Prompt(np.zeros(60, np.int64), slice_, frames, 0) for frames in (200, 37)]
    with unset_fake_temporarily():
        sampler = Sampler(backbone, Options(steps=2, temperature=temperature), cuda.Compiler())
    codes = sampler.sample(prompts)
    assert (codes.shape, codes.device.type) == ((237, 8), "cuda")
