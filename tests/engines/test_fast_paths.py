"""Half precision, graphs, packed attention and compiling, for the engines other than Qwen3-TTS."""

from functools import partial

import numpy as np
import pytest
import torch
from torch._dynamo.utils import counters

from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from tests.support.devices import IS_SIMULATED, not_simulated
from tests.support.omnivoice import write_omnivoice
from tests.support.takes import alike, load_engine, mixed_requests, speak
from tests.support.tiny_models import write_f5, write_vocos
from tests.support.voxcpm import write_voxcpm

REQUESTS = mixed_requests(6)
HALF = {"voxcpm": torch.bfloat16, "omnivoice": torch.float16, "f5": torch.float16}
HALF_ERROR = 0.05
each_engine = pytest.mark.parametrize("name", HALF)


@pytest.fixture
def load_in(name, device, tmp_path, monkeypatch):
    """A card gets heads of a realistic width."""
    size = "reduced" if device == "cuda" and not IS_SIMULATED else "tiny"
    {
        "voxcpm": lambda: write_voxcpm(tmp_path, size, slice_s=5),
        "omnivoice": lambda: write_omnivoice(tmp_path, size),
        "f5": lambda: write_vocos(
            write_f5(tmp_path, **({"dim": 256, "dim_head": 64} if device == "cuda" else {}))
        ),
    }[name]()

    def load(dtype, compiles=False, device=device):
        monkeypatch.setattr(cuda, "precision", lambda *_, **__: dtype)
        monkeypatch.setattr("besttake.engines.f5.engine.network_dtype", lambda *_: dtype)
        monkeypatch.setattr(cuda, "is_worth_compiling", lambda *_: compiles)
        return load_engine(name, tmp_path, device, ModelBudget(4, longest_s=6), steps=3)

    return load


def share_alike(takes, others):
    """A value within rounding of a boundary sends a take another way, so not all need agree."""
    return np.mean([alike([take], [other], within=2e-3) for take, other in zip(takes, others, strict=True)])


@each_engine
def test_in_fp32_a_batch_gives_the_takes_that_are_made_alone(name, device, load_in):
    engine = load_in(torch.float32)
    assert engine.fast_path_error() < 1e-4
    # OmniVoice draws its numbers on its device. The others' seeds mean the same on a CPU.
    plain = load_in(torch.float32, device=device if name == "omnivoice" else "cpu")
    assert share_alike(speak(engine, REQUESTS), [speak(plain, [each])[0] for each in REQUESTS]) > 0.6


@each_engine
def test_half_precision_passes_its_check_and_gives_sound_takes_of_the_same_lengths(name, load_in):
    engine = load_in(HALF[name])
    assert engine.fast_path_error() < HALF_ERROR
    for take, exact in zip(speak(engine, REQUESTS), speak(load_in(torch.float32), REQUESTS), strict=True):
        assert take.seconds == pytest.approx(exact.seconds, abs=0.5)
        assert take.samples.std() == pytest.approx(exact.samples.std(), rel=0.3)


@pytest.mark.parametrize("name", ["voxcpm"])
def test_in_bf16_a_take_is_the_same_to_the_bit_whatever_its_slot_and_its_neighbours(load_in):
    engine = load_in(torch.bfloat16)
    together = speak(engine, REQUESTS)
    assert alike(speak(engine, REQUESTS[::-1])[::-1], together, within=0)
    assert alike(speak(engine, REQUESTS[3:4]), together[3:4], within=0)


@not_simulated("torch.compile")
@each_engine
def test_compiled_kernels_trace_whole_serve_any_lengths_and_match(name, device, load_in, monkeypatch):
    if device == "cpu":  # Building C++ takes a minute, and a card would not run it. Qwen3-TTS's test does.
        monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))
    torch._dynamo.reset()
    counters.clear()
    dtype = HALF[name] if device == "cuda" else torch.float32
    engine = load_in(dtype, compiles=True)
    speak(engine, REQUESTS[:2])
    graphs = counters["stats"]["unique_graphs"]
    takes = speak(engine, REQUESTS[2:])
    assert engine.fast_path_error() < (HALF_ERROR if device == "cuda" else 1e-4)
    assert 0 < graphs == counters["stats"]["unique_graphs"] <= 16
    assert not counters["graph_break"]
    if dtype == torch.float32:
        assert share_alike(takes, speak(load_in(dtype), REQUESTS[2:])) > 0.6
