"""Plan which models a worker holds. Those that do not fit together take turns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from besttake.workers.lanes import Lane

WORKING_BYTES = 4 << 30
"""For the batch at hand. Only one model works at a time."""
OVERHEAD_BYTES = 1 << 29
"""For each model besides its weights: its caches, and its own CUDA context if it has its own process."""


@dataclass
class Shelf:
    device: str
    room_bytes: float = math.inf
    most: int | None = None
    """How many models at once. It is lowered when the device runs out of memory in spite of the plan."""
    held: dict[str, Lane[Any, Any]] = field(default_factory=dict)
    """By slot, the least recently used first."""
    _expected: dict[str, Lane[Any, Any]] = field(default_factory=dict)

    @property
    def needs_measuring(self) -> bool:
        """With one model for each stage there is nothing to plan."""
        stages = [lane.stage for lane in self._expected.values()]
        return self.room_bytes == math.inf and len(set(stages)) < len(stages)

    def measure(self, free_bytes: float) -> None:
        self.room_bytes = free_bytes + sum(map(self._bytes, self.held.values()))

    def holds(self, lane: Lane[Any, Any]) -> bool:
        return lane.slot in self.held and self.held[lane.slot].model == lane.model

    def expect(self, lanes: Sequence[Lane[Any, Any]]) -> None:
        self._expected = {lane.slot: lane for lane in lanes}
        self.held = {slot: lane for slot, lane in self._expected.items() if self.holds(lane)}

    def in_the_way(self, lane: Lane[Any, Any]) -> list[str]:
        """The slots to empty before this lane's model can work.

        An estimate displaces only a model of the same stage. The stages alternate too quickly to take turns
        with each other, unless they must.
        """
        others = {slot: each for slot, each in self.held.items() if slot != lane.slot}
        rivals = [slot for slot, each in others.items() if each.stage == lane.stage]
        leaving: list[str] = []
        while rivals and self._need(lane, [others[slot] for slot in rivals]) > self.room_bytes:
            leaving.append(rivals.pop(0))
        staying = rivals + [slot for slot, each in others.items() if each.stage != lane.stage]
        return leaving + (staying[: max(0, len(staying) + 1 - self.most)] if self.most else [])

    def use(self, lane: Lane[Any, Any]) -> None:
        self.held.pop(lane.slot, None)
        self.held[lane.slot] = lane

    def shrink(self, lane: Lane[Any, Any]) -> bool:
        """Note that this lane's model ran out of memory. Returns whether any other can make way for it."""
        if others := len(self.held.keys() - {lane.slot}):
            self.most = others
        return others > 0

    def _need(self, lane: Lane[Any, Any], rivals: Sequence[Lane[Any, Any]]) -> int:
        """Room is kept for every judge and for one engine, whether or not they have been loaded yet."""
        others = [each for each in self._expected.values() if each.stage != lane.stage]
        engine = max((self._bytes(each) for each in others if each.stage == "speak"), default=0)
        judges = [each for each in others if each.stage != "speak"]
        return WORKING_BYTES + engine + sum(map(self._bytes, [lane, *rivals, *judges]))

    def _bytes(self, lane: Lane[Any, Any]) -> int:
        # Checkpoints are mostly in half precision, which only CUDA runs as it is.
        return lane.model.file_bytes * (1 if self.device.startswith("cuda") else 2) + OVERHEAD_BYTES
