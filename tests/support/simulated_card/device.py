"""The simulated card's state. A tensor is on the card if its storage carries a block of the card's memory."""

import threading
from contextlib import contextmanager

import torch
from torch import Tensor

from tests.support.simulated_card.allocator import Allocator
from tests.support.simulated_card.cards import MIB

CUDA = torch.device("cuda:0")


class Device:
    def plug_in(self, card, has_values=True):
        """Without values, tensors have only shapes, so models of any size take no time and no memory."""
        self.card, self.has_values, self.backing = card, has_values, "cpu" if has_values else "meta"
        self.allocator = Allocator((card.memory_mib - card.context_mib) * MIB)
        self.workspaces = {}
        """cuBLAS has one for each stream, which it makes at its first use."""
        self.downloads = []
        """Functions that complete the non-blocking copies to the host."""
        self.thread = threading.local()

    @property
    def capturing(self):
        """The graph that this thread is capturing, if any."""
        return getattr(self.thread, "graph", None)

    def place(self, result):
        for tensor in tensors_in(result):
            if not is_on_card(tensor):
                storage = tensor.untyped_storage()
                storage.block = self.allocator.allocate(storage.nbytes(), self.capturing)
        return result

    def wait(self, cause, downloads=None):
        """The host waits for the card. Only then do the downloads arrive: these, or else all."""
        require(not self.capturing, f"CUDA error: operation not permitted when stream is capturing ({cause})")
        for download in [*self.downloads]:
            if downloads is None or download in downloads:
                self.downloads.remove(download)
                with unobserved():
                    download()


device = Device()


def require(condition, message):
    if not condition:
        raise RuntimeError(message)


@contextmanager
def unobserved():
    with torch._C.DisableTorchFunction(), torch.inference_mode():
        yield


def is_on_card(x):
    return isinstance(x, Tensor) and x.layout == torch.strided and hasattr(x.untyped_storage(), "block")


def tensors_in(x):
    if isinstance(x, Tensor):
        return [x]
    items = x.values() if isinstance(x, dict) else x if isinstance(x, list | tuple) else ()
    return [tensor for item in items for tensor in tensors_in(item)]


def values_of(x):
    """Zeros stand in for those of a tensor that has none."""
    return torch.zeros(x.shape, dtype=x.dtype) if isinstance(x, Tensor) and x.is_meta else x
