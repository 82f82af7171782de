"""CUDA graphs. One holds addresses, not tensors. A capture has no effect, and a replay runs no Python."""

from contextlib import contextmanager
from weakref import WeakSet

import torch
from torch import Tensor

from tests.support.simulated_card.cards import MIB
from tests.support.simulated_card.device import device, is_on_card, require, tensors_in, unobserved
from tests.support.simulated_card.kernels import compute
from tests.support.simulated_card.rules import PRODUCTS


class Graph:
    def __init__(self):
        self._calls, self._own_storages, self._overwritten = [], [], []
        self._blocks, self._block_count = WeakSet(), 0
        self._workspaces, self._stream, self._workspace_segment = device.workspaces, None, None

    def __del__(self):
        self._workspaces.pop(self._stream, None)  # As CUDAGraph::reset does in torch 2.14.

    @contextmanager
    def capture(self, stream="the default capture stream", **_):
        device.wait("a capture")
        device.allocator.empty_cache()
        device.thread.graph, self._stream = self, stream
        try:
            yield
        finally:
            device.thread.graph, self._block_count = None, len(self._blocks)
            with unobserved():
                while self._overwritten:
                    Tensor.copy_(*self._overwritten.pop())

    def restore_later(self, tensor):
        self._overwritten.append((tensor, tensor.clone()))

    def record(self, function, name, args, kwargs, result, new_tensors):
        if name in PRODUCTS and not self._workspace_segment:
            if self._stream not in self._workspaces:
                size = 32 * MIB if device.card.capability >= (9, 0) else 8 * MIB + 1024
                self._workspaces[self._stream] = device.allocator.allocate(size, self)
            self._workspace_segment = self._workspaces[self._stream].segment
        if device.has_values:
            self._own_storages += [tensor.untyped_storage() for tensor in new_tensors]
            outputs = [
                self._address(tensor) if any(tensor is new for new in new_tensors) else None
                for tensor in tensors_in(result)
            ]
            self._calls.append((function, name, self._address(args), self._address(kwargs), outputs))

    def replay(self):
        illegal = "CUDA error: illegal memory access"
        require(len(self._blocks) == self._block_count, f"{illegal} (a graph's tensor has been freed)")
        is_mapped = self._workspace_segment in (None, *device.allocator.segments)
        require(is_mapped, f"{illegal} (a graph's cuBLAS workspace went with another graph)")
        with unobserved():
            for function, name, args, kwargs, outputs in self._calls:
                results = tensors_in(compute(function, name, args, kwargs))
                for output, result in zip(outputs, results, strict=True):
                    if output is not None:
                        output.copy_(result)

    def _address(self, x):
        """A view of the same memory that does not keep it alive. What is on the host is frozen."""
        if isinstance(x, dict):
            return {key: self._address(value) for key, value in x.items()}
        if isinstance(x, list | tuple):
            return tuple(map(self._address, x))
        if not is_on_card(x):
            return x.clone() if isinstance(x, Tensor) else x
        storage = x.untyped_storage()
        self._blocks.add(storage.block)
        bare = torch._C._construct_storage_from_data_pointer(storage.data_ptr(), x.device, storage.nbytes())
        return x.new_empty(0).set_(bare, x.storage_offset(), x.shape, x.stride())
