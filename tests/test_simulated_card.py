"""Each fault that the simulated card claims to catch."""

import pytest
import torch
from torch.nn.functional import layer_norm, linear, silu

from besttake.models import cuda
from tests.support.devices import IS_SIMULATED
from tests.support.simulated_card.cards import CARDS, MIB
from tests.support.simulated_card.device import device

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not IS_SIMULATED, reason="no simulated card")]


@pytest.fixture(autouse=True)
def _an_empty_4060():
    before = vars(device).copy()
    device.plug_in(CARDS["4060"])
    yield
    vars(device).update(before)


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, dtype=dtype, device="cuda")


def graph_of(step):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step()
    return graph


def flash(width=64, dtype=torch.float16, starts=torch.int32, longest=4):
    x = ones(4, 2, width, dtype=dtype)
    return cuda.attend_whole_flash(torch.tensor([0, 4], dtype=starts, device="cuda"), longest, x, x, x)


FAULTS = {
    "to be on the same device": lambda: ones(2) + torch.ones(2),
    "indices should be": lambda: torch.ones(2)[ones(1).long()],
    "to numpy": lambda: ones(2).numpy(),
    "a generator": lambda: torch.rand(2, device="cuda", generator=torch.Generator()),
    "one floating type": lambda: layer_norm(ones(2, dtype=torch.bfloat16), (2,), ones(2), ones(2)),
    "capturing .item": lambda: graph_of(lambda: ones(1).item()),
    "capturing .tensor": lambda: graph_of(lambda: torch.tensor([1], device="cuda")),
    "capturing .a copy": lambda: graph_of(lambda: ones(1).cpu()),
    "capturing .an index": lambda: graph_of(lambda: ones(2)[ones(2) > 0]),
    "fp16 and bf16": lambda: flash(dtype=torch.float32),
    "multiple of 8": lambda: flash(width=12),
    "bad lengths": lambda: flash(starts=torch.int64),
    "illegal memory access": lambda: flash(longest=3),
}


@pytest.mark.parametrize("message", FAULTS)
def test_it_raises_where_a_card_would(message):
    with pytest.raises((RuntimeError, TypeError), match=message):
        FAULTS[message]()


@pytest.mark.parametrize("work", [flash, lambda: linear(*ones(2, 2, 2, dtype=torch.bfloat16))])
def test_a_t4_has_neither_flash_attention_nor_bf16(work):
    assert work().is_cuda
    device.plug_in(CARDS["t4"])
    with pytest.raises(RuntimeError, match=r"Ampere|no bf16"):
        work()


def test_freed_memory_is_cached_and_is_handed_back_before_memory_runs_out():
    device.plug_in(CARDS["4060"], has_values=False)
    free, _ = torch.cuda.mem_get_info()
    ones(1000, MIB)
    assert torch.cuda.mem_get_info()[0] == free - 4000 * MIB
    held = ones(1500, MIB)
    assert torch.cuda.mem_get_info()[0] == free - held.nbytes
    with pytest.raises(torch.OutOfMemoryError):
        ones(500, MIB)


def test_a_capture_has_no_effect_freezes_python_and_holds_only_addresses():
    state = {"total": ones(2), "step": 1}
    graph = graph_of(lambda: state["total"].add_(ones(2) * state["step"]))
    assert state["total"].tolist() == [1, 1]
    state["step"] = 100
    graph.replay()
    graph.replay()
    assert state["total"].tolist() == [3, 3]
    state["total"] = ones(2)
    with pytest.raises(RuntimeError, match="freed"):
        graph.replay()


@pytest.mark.parametrize("write", [lambda x: torch.add(x, x, out=x), lambda x: silu(x, inplace=True)])
def test_a_graph_replays_every_kind_of_write(write):
    x = ones(2)
    graph = graph_of(lambda: write(x))
    assert x.tolist() == [1, 1]
    graph.replay()
    assert x.tolist() == write(torch.ones(2)).tolist()


def test_a_download_arrives_only_when_it_is_waited_for():
    pinned = torch.empty(2, pin_memory=True).copy_(ones(2), non_blocking=True)
    assert pinned.isnan().all()
    torch.cuda.current_stream().record_event().synchronize()
    assert pinned.tolist() == [1, 1]


def test_graphs_of_one_stream_share_a_workspace():
    x = ones(2, 2)
    first, second = (graph_of(lambda: linear(x, x)) for _ in range(2))
    del first
    torch.cuda.empty_cache()
    with pytest.raises(RuntimeError, match="workspace"):
        second.replay()
