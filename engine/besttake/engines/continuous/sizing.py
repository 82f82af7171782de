"""From a budget to the cache's shape, and to the sizes of the blocks that go with it."""

from dataclasses import dataclass
from typing import Protocol

from besttake.engines.inputs import CLOSING_SILENCE_S, SILENCES_S
from besttake.engines.layers.packing import round_up
from besttake.metrics.signal_checks import MAX_EXTRA_S, MAX_LENGTH_RATIO
from besttake.models.budgets import ModelBudget

USUAL_LONGEST_S = 25.0
"""A slice of 10 s and a chunk of 15, for a budget that does not say."""
SLOW_READER = 1.2
"""The main cache is this much longer than a slice and a chunk: room to read the chunk a third slower."""
POSITION_UNIT = 64


class SlotCosts(Protocol):
    def positions(self, speech_s: float) -> int:
        """For a slice and a take that last so long together."""

    def slot_bytes(self, positions: int) -> int: ...


@dataclass(frozen=True)
class CacheShape:
    slots: int
    positions: int

    @property
    def prefill_tokens(self) -> int:
        """About as many prompts as end in a few frames, so that no slot waits long for a block to fill."""
        return min(2048, round_up(8 * self.slots, 256))


@dataclass(frozen=True)
class Sizes:
    main: CacheShape
    overflow: CacheShape
    """For the few takes that outgrow the main cache. It holds any of the job's, up to its cap."""

    def cache_bytes(self, costs: SlotCosts) -> int:
        return sum(shape.slots * costs.slot_bytes(shape.positions) for shape in (self.main, self.overflow))

    def suits(self, wanted: "Sizes") -> bool:
        return self.main.slots == wanted.main.slots and self.main.positions >= wanted.main.positions

    def vocoder_window(self, itemsize: int) -> int:
        """In frames. At full size, the largest window has about 1 GB of activations."""
        return min(512, round_up(self.main.slots, 128)) * 2 // itemsize


def choose_sizes(budget: ModelBudget, costs: SlotCosts) -> Sizes:
    longest_s = budget.longest_s or USUAL_LONGEST_S
    usual, most = (
        round_up(costs.positions(speech_s + CLOSING_SILENCE_S + SILENCES_S), POSITION_UNIT)
        for speech_s in (SLOW_READER * longest_s, MAX_LENGTH_RATIO * longest_s + MAX_EXTRA_S)
    )
    slots = max(1, budget.slots)
    while True:
        sizes = Sizes(CacheShape(slots, usual), CacheShape(min(16, max(1, slots // 16)), most))
        if slots == 1 or sizes.cache_bytes(costs) <= budget.memory_bytes:
            return sizes
        # In coarse steps, so that a little more or less free memory gives the same shapes and the same takes.
        unit = 16 if slots > 64 else 4 if slots > 16 else 1
        slots = (slots - 1) // unit * unit


def stretched(shape: CacheShape, positions: int) -> CacheShape:
    """With at least `positions`, and with fewer slots to make up for it."""
    positions = max(shape.positions, round_up(positions, POSITION_UNIT))
    return CacheShape(max(1, shape.slots * shape.positions // positions), positions)
