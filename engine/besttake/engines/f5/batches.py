"""Group takes of like length into batches, and make the batches smaller when memory runs out."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from besttake.errors import ModelError

T = TypeVar("T")

# A padded frame costs as much as a real one, so no take is padded by more than a quarter of its length.
_SHORTEST_SHARE = 0.8
# Only CUDA's caching allocator has an exception of its own. The CPU's, MPS and cuBLAS raise RuntimeError.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        sign in str(error) for sign in _OUT_OF_MEMORY
    )


class Batcher:
    def __init__(self, max_frames: int, device: str) -> None:
        self._max_frames = max_frames
        self._device = device

    def run(self, frames: Sequence[int], make: Callable[[list[int]], Sequence[T]]) -> list[T]:
        """Call `make` on batches of indices into `frames`, and return its results in index order."""
        # Longest first, so that a batch that cannot fit fails before any work is done.
        waiting = sorted(range(len(frames)), key=lambda index: -frames[index])
        made: dict[int, T] = {}
        while waiting:
            longest = frames[waiting[0]]
            room = max(1, self._max_frames // longest)
            batch = [index for index in waiting[:room] if frames[index] >= _SHORTEST_SHARE * longest]
            try:
                made.update(zip(batch, make(batch), strict=True))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise ModelError(
                        f"f5 ran out of memory on {self._device} with a single take. "
                        "Free some memory, use shorter slices, or choose another device."
                    ) from error
                self._max_frames = len(batch) // 2 * longest
            else:
                del waiting[: len(batch)]
                continue
            # Not in the handler, where the traceback still holds the failed batch's tensors.
            torch.cuda.empty_cache()
        return [made[index] for index in range(len(frames))]
