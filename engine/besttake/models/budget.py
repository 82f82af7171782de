"""What a model with a cache of fixed size is allowed, and what work it is to expect."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Budget:
    slots: int
    """The most takes or clips that are worth working on at once."""
    memory_bytes: float = math.inf
    """For its cache. Its weights, and room for the work at hand, are counted apart."""
    speech_s: float = 0.0
    """What the job has for it on this device, which tells whether compiling will repay its time."""
    longest_s: float = 0.0
    """Of the job's longest slice and longest chunk together, by the text's estimate."""


@runtime_checkable
class Cached(Protocol):
    """A model whose cache has a slot for each take or clip that it works on."""

    def reserve(self, budget: Budget, warn: Warn) -> int:
        """Make the cache, and return its number of slots: at least one, and at most the budget's.

        It is called before each job, while no slot is in use. A cache that suits the job is kept.
        """

    def fast_path_error(self) -> float:
        """How far a step on this device is from its plain twin, as a share of the result's size."""
