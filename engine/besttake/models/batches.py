"""Fill batches up to a budget, and make the batches smaller when memory runs out."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

from besttake.errors import NoRoomError, is_out_of_memory
from besttake.models.devices import release_memory

T = TypeVar("T")


class Batcher:
    """Engines and judges both go through one, so that running out of memory is handled in one place."""

    def __init__(self, budget: int, model_name: str, device: str) -> None:
        self._budget = budget
        self._model_name, self._device = model_name, device

    def run(self, sizes: Sequence[int], make: Callable[[slice], Sequence[T]]) -> Iterator[T]:
        """Call `make` on one batch of the items after another, and yield its results as they come."""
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
                        f"{self._model_name} ran out of memory on {self._device} with a single take. "
                        "Free some memory, use shorter slices, or change --device. Finished takes are kept."
                    ) from error
                self._budget = sum(sizes[batch]) // 2
            else:
                yield from made
                start += count
                continue
            # Not in the handler, where the traceback still holds the failed batch's tensors.
            release_memory(self._device)
