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
    gaps: dict[int, int]
    """Their sizes, by their starts."""
    freed: list[tuple[int, int]] = field(default_factory=list)
    """Starts and sizes that are not yet among the gaps. A block may die in any thread, and at any moment."""

    def settle(self):
        while self.freed:
            start, size = self.freed.pop()
            size += self.gaps.pop(start + size, 0)
            before = next((other for other, gap in self.gaps.items() if other + gap == start), start)
            self.gaps[before] = start - before + size
        return self

    @property
    def is_used(self):
        return self.settle().gaps != {0: self.size}


class Block:
    """One tensor's memory, which is freed with this object."""

    def __init__(self, segment, start, size):
        self.segment, self._place = segment, (start, size)
        if rest := segment.gaps.pop(start) - size:
            segment.gaps[start + size] = rest

    def __del__(self):
        self.segment.freed.append(self._place)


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
                (gap, index, start, segment)
                for index, segment in enumerate(self.segments)
                if (segment.pool, segment.is_for_small_blocks) == kind
                for start, gap in segment.settle().gaps.items()
                if gap >= size
            )
            *_, start, segment = min(fitting, default=(0, None))
            return Block(segment or self._reserve(size, pool), start, size)

    def empty_cache(self):
        with self._lock:
            self.segments = [
                segment for segment in self.segments if segment.is_used or (segment.pool and segment.pool())
            ]
            self.reserved_bytes = sum(segment.size for segment in self.segments)

    def _reserve(self, size, pool):
        whole = 20 * MIB if MIB < size < 10 * MIB else _round_up(size, 2 * MIB)
        if whole > self.free_bytes:
            self.empty_cache()
        if whole > self.free_bytes:
            raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {size / MIB:.0f} MiB.")
        self.segments.append(Segment(whole, pool, size <= MIB, {0: whole}))
        self.reserved_bytes += whole
        self.peak_bytes = max(self.peak_bytes, self.reserved_bytes)
        return self.segments[-1]


def _round_up(size, unit):
    return -(-size // unit) * unit
