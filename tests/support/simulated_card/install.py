"""Put the simulated card in the place of `torch.cuda` and of NVIDIA's driver, for the rest of the process."""

import ctypes
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import torch

from tests.support.simulated_card.cards import MIB
from tests.support.simulated_card.device import device
from tests.support.simulated_card.dispatch import CardGenerator, CardMode
from tests.support.simulated_card.graphs import Graph

_HostGenerator = torch.Generator


class _Generators(type):
    def __call__(cls, device="cpu"):
        return CardGenerator() if torch.device(device).type == "cuda" else _HostGenerator(device)

    def __instancecheck__(cls, instance):
        return isinstance(instance, _HostGenerator)


def install(card, has_values=True):
    device.plug_in(card, has_values)
    _replace_torch_cuda()
    torch.Generator = _Generators("Generator", (), {})
    torch.compile = lambda function=None, **_: function or (lambda later: later)
    torch.accelerator.current_accelerator = torch.nn.RNNBase.flatten_parameters = lambda *_, **__: None
    torch._C._cuda_clearCublasWorkspaces = lambda: device.workspaces.clear()
    start_thread, open_library = threading.Thread._bootstrap_inner, ctypes.CDLL.__init__

    def start_thread_with_card(thread):
        with CardMode():
            start_thread(thread)

    def open_with_driver(library, name, *args, **kwargs):
        open_library(library, None if name == "libcuda.so.1" else name, *args, **kwargs)

    threading.Thread._bootstrap_inner, ctypes.CDLL.__init__ = start_thread_with_card, open_with_driver
    CardMode().__enter__()


def _replace_torch_cuda():
    answers = {
        **dict.fromkeys(
            ("init", "set_device", "manual_seed_all", "get_rng_state", "set_rng_state"), lambda: None
        ),
        **dict.fromkeys(("is_available", "is_initialized"), lambda: True),
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_properties": _properties,
        "get_device_capability": lambda: device.card.capability,
        "get_arch_list": lambda: ["sm_{}{}".format(*device.card.capability)],
        "is_bf16_supported": lambda: device.card.is_ampere_or_later,
        "mem_get_info": lambda: (device.allocator.free_bytes, device.card.memory_mib * MIB),
        "empty_cache": lambda: device.allocator.empty_cache(),
        "synchronize": lambda: device.wait("synchronize"),
        "stream": nullcontext,
        "current_stream": lambda: SimpleNamespace(record_event=_record_event),
        "is_current_stream_capturing": lambda: bool(device.capturing),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer())
    torch.cuda.device.__enter__ = torch.cuda.device.__exit__ = lambda *_: None
    torch.cuda.CUDAGraph, torch.cuda.graph = Graph, Graph.capture
    torch.backends.cuda.is_flash_attention_available = lambda: True


def _properties():
    name, (major, minor), memory_mib, _ = device.card
    return SimpleNamespace(name=name, major=major, minor=minor, total_memory=memory_mib * MIB)


def _record_event():
    downloads = [*device.downloads]
    return SimpleNamespace(synchronize=lambda: device.wait("an event", downloads))
