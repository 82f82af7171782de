"""Fill batches up to a budget of frames, and make the batches smaller when memory runs out."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

import torch

from besttake.errors import ModelError, is_out_of_memory

T = TypeVar("T")


class Batcher:
    def __init__(self, max_frames: int, device: str) -> None:
        self._max_frames = max_frames
        self._device = device

    def run(self, frames: Sequence[int], make: Callable[[slice], Sequence[T]]) -> Iterator[T]:
        """Call `make` on one stretch of the takes after another, and hand its results on as they come."""
        start = 0
        while start < len(frames):
            count = max(1, bisect(list(accumulate(frames[start:])), self._max_frames))
            batch = slice(start, start + count)
            try:
                made = make(batch)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if count == 1:
                    raise ModelError(
                        f"f5 ran out of memory on {self._device} with a single take. "
                        "Free some memory, use shorter slices, or choose another device."
                    ) from error
                self._max_frames = sum(frames[batch]) // 2
            else:
                yield from made
                start += count
                continue
            # Not in the handler, where the traceback still holds the failed batch's tensors.
            torch.cuda.empty_cache()
