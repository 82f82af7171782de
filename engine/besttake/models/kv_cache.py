"""How a worker sizes the key-value cache of a model that allocates one ahead of a job."""

import math
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from besttake.errors import OnWarning


@dataclass(frozen=True)
class CacheBudget:
    """The memory that a cache may have, and the work to expect."""

    slots: int
    """The most takes or clips that are worth working on at once."""
    memory_bytes: float = math.inf
    """For its cache. Its weights, and room for the work at hand, are counted separately."""
    speech_s: float = 0.0
    """What the job has for it on this device, which decides whether compiling will repay its time."""
    longest_s: float = 0.0
    """Of the job's longest slice and longest chunk together, by the text's estimate."""


@runtime_checkable
class HasKvCache(Protocol):
    """A model whose cache has a slot for each take or clip that it works on."""

    def reserve(self, budget: CacheBudget, warn: OnWarning) -> int:
        """Make the cache, and return its number of slots: at least one, and at most the budget's.

        It is called before each job, while no slot is in use. A cache that suits the job is kept.
        """

    def fast_path_error(self) -> float:
        """The relative error of an optimised step on this device, against the reference implementation."""
