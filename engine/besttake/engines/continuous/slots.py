"""What the device holds for a rolling batch, and the two things that it does: a prefill and a frame."""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from besttake.engines.continuous.sizing import CacheShape
from besttake.engines.layers.packing import Block
from besttake.engines.layers.transformer import Kernels, KeysValues, Transformer
from besttake.models import cuda

Prompt = TypeVar("Prompt", bound=Sized)

STATE_BYTES = 3 + 3 * 8
"""Of one slot's flags and counters."""


@dataclass(eq=False)
class Generation(Generic[Prompt]):
    """A take, as far as it has come."""

    key: str
    prompt: Prompt
    draws: NDArray[np.float32]
    """Its random numbers: a row for each frame up to its cap."""
    frames: NDArray[Any]
    has_ended: bool = False

    def __len__(self) -> int:
        return len(self.prompt) + len(self.frames)

    @property
    def cap(self) -> int:
        """In positions, as its length is."""
        return len(self.prompt) + len(self.draws)


class Slots(ABC, Generic[Prompt]):
    """Every tensor here is made once and then written in place, since a CUDA graph holds its address."""

    fewest_frames: int
    """That a take has before the frame in which it may end."""
    frames: Tensor
    """What the last frame made, a row for each slot."""
    hidden: Tensor
    """The language model's output at each slot's last position."""

    def __init__(self, shape: CacheShape, draws: int, device: torch.device, compiler: cuda.Compiler) -> None:
        self.shape, self.device, self.kernels = shape, device, Kernels(compiler)
        self._states: list[Tensor] = []
        self._caches: list[Tensor] = []
        self.has_made, self.has_ended = self.zeros(dtype=torch.bool), self.zeros(dtype=torch.bool)
        self._is_live, self._position = self.zeros(dtype=torch.bool), self.zeros()
        self._may_end_from, self._limit = self.zeros(), self.zeros()
        self._draws = self.zeros(shape.positions, draws, dtype=torch.float32)

    def prefill(self, takes: Sequence[Generation[Prompt]], slots: Sequence[int]) -> None:
        block, positions = (
            Block([*map(len, takes)], self.shape.prefill_tokens, self.device),
            self.shape.positions,
        )
        # A prompt that needs a larger block is too rare to compile for.
        self._prefill(takes, slots, block, self.kernels if block.size == block.block_tokens else Kernels())
        draws = np.ones((len(takes), *self._draws.shape[1:]), np.float32)
        for row, take in enumerate(takes):
            draws[row, len(take.prompt) : take.cap] = take.draws[: positions - len(take.prompt)]
        self.assign(
            slots,
            (self._draws, draws),
            (self._position, [len(take) for take in takes]),
            (self._may_end_from, [len(take.prompt) + self.fewest_frames for take in takes]),
            (self._limit, [min(take.cap, positions) for take in takes]),
            (self._is_live, [True] * len(takes)),
            (self.has_ended, [False] * len(takes)),
        )

    def frame(self, slots: int) -> None:
        """One frame for the first `slots`.

        On a card no shape depends on the data, and the host is never waited for. An idle slot computes at
        position 0.
        """
        is_live, position = self._is_live[:slots], self._position[:slots]
        at = position * is_live
        draws = self._draws[torch.arange(slots, device=self.device), at]
        is_speech, ends = self._frame(at, draws, at >= self._may_end_from[:slots])
        self.has_made[:slots] = is_live & is_speech
        self.has_ended[:slots] |= is_live & ends
        position += self.has_made[:slots]
        is_live &= ~ends & (position < self._limit[:slots])

    def zeros(self, *size: int, dtype: torch.dtype = torch.long) -> Tensor:
        """A new piece of state, with a row for each slot."""
        self._states.append(torch.zeros(self.shape.slots, *size, dtype=dtype, device=self.device))
        return self._states[-1]

    def new_cache(self, transformer: Transformer) -> list[KeysValues]:
        cache = transformer.new_cache(self.shape.slots, self.shape.positions)
        self._caches += chain(*cache)
        return cache

    def move(self, source: int, target: int, length: int) -> None:
        """Carry a take of that many positions to a free slot."""
        for state in self._states:
            state[target] = state[source]
        for cache in self._caches:
            cache[target, :length] = cache[source, :length]
        self._is_live[source] = False

    def assign(self, slots: Sequence[int], *states: tuple[Tensor, Any]) -> None:
        """Each state's rows for these slots, from values on the device or on the host."""
        rows = cuda.upload(np.array(slots), self.device)
        for state, values in states:
            state[rows] = (
                values if isinstance(values, Tensor) else cuda.upload(np.asarray(values), self.device)
            )

    @abstractmethod
    def _prefill(
        self, takes: Sequence[Generation[Prompt]], slots: Sequence[int], block: Block, kernels: Kernels
    ) -> None:
        """Read each prompt, and the frames that its take already has, into its slot."""

    @abstractmethod
    def _frame(self, at: Tensor, draws: Tensor, may_end: Tensor) -> tuple[Tensor, Tensor]:
        """Write `frames` for the first slots. Returns which rows are speech, and which takes end."""

    @abstractmethod
    def reference_hidden(self, take: Generation[Prompt]) -> Tensor:
        """What `hidden` should hold for this take, by one pass with no cache and no fast path."""
