"""Fill batches up to a budget, and make the batches smaller when memory runs out."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

import torch

from besttake.errors import NoRoomError, is_out_of_memory

T = TypeVar("T")


class Batcher:
    def __init__(self, budget: int, engine: str, device: str) -> None:
        self._budget = budget
        self._engine, self._device = engine, device

    def run(self, sizes: Sequence[int], make: Callable[[slice], Sequence[T]]) -> Iterator[T]:
        """Call `make` on one stretch of the takes after another, and hand its results on as they come."""
        start = 0
        while start < len(sizes):
            count = max(1, bisect(list(accumulate(sizes[start:])), self._budget))
            batch = slice(start, start + count)
            try:
                made = make(batch)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if count == 1:
                    raise NoRoomError(
                        f"{self._engine} ran out of memory on {self._device} with a single take. "
                        "Free some memory, use shorter slices, or choose another device."
                    ) from error
                self._budget = sum(sizes[batch]) // 2
            else:
                yield from made
                start += count
                continue
            # Not in the handler, where the traceback still holds the failed batch's tensors.
            torch.cuda.empty_cache()
