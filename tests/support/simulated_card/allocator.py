"""A model of PyTorch's caching allocator: its segment sizes, best fit, and a private pool for each graph."""

import threading
from dataclasses import dataclass, field
from weakref import ref

import torch

from tests.support.simulated_card.cards import MIB


@dataclass(eq=False)
class Segment:
    """Memory that has been reserved from the driver."""

    size: int
    pool: ref | None
    """The graph that it is kept for."""
    is_for_small_blocks: bool
    blocks: dict[int, int] = field(default_factory=dict)
    """Their sizes, by their starts."""
    used: int = 0

    def gaps(self):
        """The size and the start of each."""
        end = 0
        for start, size in [*sorted(self.blocks.copy().items()), (self.size, 0)]:
            yield start - end, end
            end = start + size


class Block:
    """One tensor's memory, which is freed with this object."""

    def __init__(self, segment, start, size):
        self.segment, self._start = segment, start
        segment.blocks[start] = size
        segment.used += size

    def __del__(self):
        self.segment.used -= self.segment.blocks.pop(self._start)


class Allocator:
    def __init__(self, capacity_bytes):
        self.capacity_bytes, self.reserved_bytes, self.peak_bytes = capacity_bytes, 0, 0
        self.segments, self._lock = [], threading.RLock()

    @property
    def free_bytes(self):
        return self.capacity_bytes - self.reserved_bytes

    def allocate(self, size, graph=None):
        size, pool = _round_up(max(1, size), 512), graph and ref(graph)
        kind = pool, size <= MIB
        with self._lock:
            fitting = (
                (gap, start, segment)
                for segment in self.segments
                if (segment.pool, segment.is_for_small_blocks) == kind and segment.size - segment.used >= size
                for gap, start in segment.gaps()
                if gap >= size
            )
            _, start, segment = min(fitting, key=lambda fit: fit[0], default=(0, 0, None))
            return Block(segment or self._reserve(size, pool), start, size)

    def empty_cache(self):
        with self._lock:
            self.segments = [
                segment for segment in self.segments if segment.used or (segment.pool and segment.pool())
            ]
            self.reserved_bytes = sum(segment.size for segment in self.segments)

    def _reserve(self, size, pool):
        whole = 20 * MIB if MIB < size < 10 * MIB else _round_up(size, 2 * MIB)
        if whole > self.free_bytes:
            self.empty_cache()
        if whole > self.free_bytes:
            raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size / MIB:.0f} MiB.")
        self.segments.append(Segment(whole, pool, size <= MIB))
        self.reserved_bytes += whole
        self.peak_bytes = max(self.peak_bytes, self.reserved_bytes)
        return self.segments[-1]


def _round_up(size, unit):
    return -(-size // unit) * unit
