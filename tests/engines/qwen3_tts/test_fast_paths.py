"""Each of Qwen3-TTS's fast paths against the reference implementation.

They run on a CPU too, with a card's fixed shapes and bf16, so that the tests themselves are tested.
"""

import numpy as np
import pytest
import torch
from torch._dynamo.utils import counters

from besttake.engines.qwen3_tts.codec import segments
from besttake.models import cuda
from besttake.models.budgets import ModelBudget
from tests.support.devices import IS_SIMULATED, not_simulated
from tests.support.qwen3 import write_qwen3
from tests.support.qwen3_takes import load_qwen3, speak_with_codes
from tests.support.takes import alike, distance, mixed_requests, speak

REQUESTS = mixed_requests(8)
BF16_ERROR = 0.05


@pytest.fixture
def folder(device, tmp_path):
    """A card gets heads of a realistic width, and all sixteen codes a frame."""
    size = "reduced" if device == "cuda" and not IS_SIMULATED else "tiny"
    return write_qwen3(tmp_path, size, typical_s=2.0, silences=False)


@pytest.fixture
def load_in(device, folder, monkeypatch):
    def load(dtype, budget, compiles=False):
        monkeypatch.setattr(cuda, "precision", lambda *_, **__: dtype)
        monkeypatch.setattr(cuda, "is_worth_compiling", lambda *_: compiles)
        return load_qwen3(folder, device, budget)

    return load


def share_alike(takes, others):
    """A draw that falls within rounding of a boundary sends a take another way, so not all need agree."""
    return np.mean([alike([take], [other], within=1e-3) for take, other in zip(takes, others, strict=True)])


def test_in_fp32_the_graph_gives_the_takes_of_a_cpu_in_both_caches(folder, load_in):
    engine = load_in(torch.float32, ModelBudget(4, longest_s=1))
    assert engine.fast_path_error() < 1e-4
    assert share_alike(speak(engine, REQUESTS), speak(load_qwen3(folder), REQUESTS)) >= 0.75


def test_in_bf16_a_take_is_the_same_to_the_bit_whatever_its_slot_and_its_neighbours(load_in):
    engine = load_in(torch.bfloat16, ModelBudget(32, longest_s=4))
    assert engine.fast_path_error() < BF16_ERROR
    together = speak(engine, REQUESTS)
    assert alike(speak(engine, REQUESTS[::-1])[::-1], together, within=0)
    assert alike(speak(engine, REQUESTS[3:4]), together[3:4], within=0)


def test_bf16_stays_close_to_fp32(load_in):
    """Once one code differs, so do all that follow. So first codes and audio are compared separately."""
    exact, rounded = (load_in(dtype, ModelBudget(8)) for dtype in (torch.float32, torch.bfloat16))
    requests = mixed_requests(16)
    (takes, codes), (_, other_codes) = (speak_with_codes(each, requests) for each in (exact, rounded))
    ended = [pair for pair in zip(codes, other_codes, strict=True) if all(each is not None for each in pair)]
    assert np.mean([ours[0, 0] == theirs[0, 0] for ours, theirs in ended]) > 0.4

    queue, without_slice = rounded._scheduler.vocoder_queue, 2
    queue.add("take", segments(codes[without_slice][:0], codes[without_slice]))
    with torch.inference_mode():
        audio = queue.finish()["take"]
    assert distance(audio, takes[without_slice].samples) < 2 * BF16_ERROR


@not_simulated("torch.compile")
def test_compiled_kernels_trace_whole_are_ready_before_the_first_step_and_match(device, load_in):
    torch._dynamo.reset()
    counters.clear()
    dtype = torch.bfloat16 if device == "cuda" else torch.float32
    engine = load_in(dtype, ModelBudget(4), compiles=True)
    graphs = counters["stats"]["unique_graphs"]
    takes = speak(engine, REQUESTS)
    assert engine.fast_path_error() < (BF16_ERROR if device == "cuda" else 1e-4)
    assert 0 < graphs == counters["stats"]["unique_graphs"] <= 10
    assert not counters["graph_break"]
    plain = speak(load_in(dtype, ModelBudget(4)), REQUESTS)
    if dtype == torch.float32:
        assert share_alike(takes, plain) >= 0.75
    ours, theirs = (np.mean([take.seconds for take in each if take]) for each in (takes, plain))
    assert ours == pytest.approx(theirs, rel=0.5)
