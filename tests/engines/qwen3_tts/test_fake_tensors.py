"""The 1.7B model on a card that is not there."""

from dataclasses import replace

import pytest
import torch
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
)
from torch.utils._pytree import tree_leaves

from besttake.engines.continuous.sizing import CacheShape, choose_sizes
from besttake.engines.qwen3_tts.codec import Codec
from besttake.engines.qwen3_tts.config import CodecConfig, GenerationConfig, ModelConfig
from besttake.engines.qwen3_tts.model import Qwen3Model
from besttake.engines.qwen3_tts.slots import TalkerSlots
from besttake.engines.qwen3_tts.talker import Talker
from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from tests.support.fake_card import HostTouchedError, OnTheCardOnly, valueless
from tests.support.qwen3 import SIZES, codec_tensors, configs, model_tensors

FULL = SIZES["full"]
SHALLOW = replace(
    FULL,
    talker=FULL.talker | {"num_hidden_layers": 2},
    predictor=FULL.predictor | {"num_hidden_layers": 1},
    groups=3,
)
UNCOMPILED = cuda.Compiler()


def talker_of(size, device, dtype=torch.bfloat16, **generation):
    config = ModelConfig(**configs(size)[0]).talker_config
    return Talker(
        valueless(model_tensors, size, device, dtype) / "talker", config, GenerationConfig(**generation)
    )


@pytest.mark.parametrize(
    ("dtype", "generation"),
    [(torch.bfloat16, {}), (torch.float32, {"top_p": 0.8, "top_k": 0, "subtalker_dosample": False})],
)
def test_a_frame_never_waits_for_the_host_and_has_no_shape_that_depends_on_data(fake_card, dtype, generation):
    slots = TalkerSlots(talker_of(SHALLOW, "cuda", dtype, **generation), CacheShape(512, 512), UNCOMPILED)
    with OnTheCardOnly() as mode:
        slots.frame(512)
    uses_flash = torch.ops.aten._flash_attention_forward.default in mode.operations
    assert uses_flash == (dtype == torch.bfloat16)


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda logits: logits * logits.max().item(), DataDependentOutputException),
        (lambda logits: logits[logits > 0], DynamicOutputShapeException),
        (lambda logits: logits.cpu(), HostTouchedError),
    ],
)
def test_that_check_catches_a_frame_that_does(fake_card, monkeypatch, mistake, error):
    monkeypatch.setattr("besttake.engines.qwen3_tts.slots.penalise", lambda logits, *_: mistake(logits))
    slots = TalkerSlots(talker_of(SHALLOW, "cuda"), CacheShape(8, 64), UNCOMPILED)
    with pytest.raises(error), OnTheCardOnly():
        slots.frame(8)


def test_the_vocoder_never_waits_for_the_host(fake_card):
    config = CodecConfig(**configs(SHALLOW)[1]).decoder_config
    vocoder = Codec(valueless(codec_tensors, SHALLOW, "cuda", torch.bfloat16) / "decoder", config).vocoder
    latents = torch.empty(512, 1024, device="cuda", dtype=torch.bfloat16)
    with OnTheCardOnly():
        audio = vocoder.forward(latents, torch.empty(512, device="cuda", dtype=torch.bool))
    assert (audio.shape, audio.dtype) == ((512 * 1920,), torch.float32)


@pytest.mark.parametrize(
    ("memory_gb", "dtype", "fewest", "most"),
    [
        (2, torch.float32, 8, 16),  # What a card of 16 GB with no bf16 has left beside its models.
        (5, torch.bfloat16, 64, 80),  # 16 GB
        (12, torch.bfloat16, 160, 200),  # 24 GB
        (55, torch.bfloat16, 512, 512),  # 80 GB
    ],
)
def test_both_caches_together_fit_the_budget_and_use_most_of_it(memory_gb, dtype, fewest, most):
    model = object.__new__(Qwen3Model)
    model.talker = talker = talker_of(FULL, "meta", dtype)
    sizes = choose_sizes(ModelBudget(512, memory_gb * 1e9, longest_s=25), model)
    held = tree_leaves(
        [vars(TalkerSlots(talker, shape, UNCOMPILED)) for shape in (sizes.main, sizes.overflow)]
    )
    held_bytes = sum(
        each.nbytes for each in {id(leaf): leaf for leaf in held}.values() if isinstance(each, torch.Tensor)
    )
    assert fewest <= sizes.main.slots <= most
    assert held_bytes == pytest.approx(sizes.cache_bytes(model), rel=1e-4)
    assert held_bytes <= memory_gb * 1e9
    assert (sizes.main.positions, sizes.overflow.positions) == (448, 896)


def test_only_a_long_job_on_a_card_is_compiled_for():
    hour, day = (seconds * Qwen3Model.compiling_saves_s for seconds in (3_600, 86_400))
    assert [cuda.is_worth_compiling(saved_s, "cuda") for saved_s in (hour, day)] == [False, True]
