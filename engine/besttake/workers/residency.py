"""Plan which models a worker holds. Those that do not fit together take turns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from besttake.workers.messages import Stage
from besttake.workers.queue import Queue

WORKING_BYTES = 4 << 30
"""For the batch at hand. Only one model works at a time."""
OVERHEAD_BYTES = 1 << 29
"""For each model besides its weights: its prompts, and its own CUDA context if it has its own process."""
LEAST_CACHE_SHARE = 1 / 16
"""Below this, taking turns costs less than smaller caches would."""


@dataclass
class Residency:
    device: str
    room_bytes: float = math.inf
    most: int | None = None
    """How many models at once."""
    cache_share: float = 1.0
    """Of the slots and memory that the caches would have. Both are lowered when memory runs out."""
    held: dict[str, Queue] = field(default_factory=dict)
    """By model id, the least recently used first."""
    _expected: dict[str, Queue] = field(default_factory=dict)

    @property
    def needs_measuring(self) -> bool:
        """With one model for each stage there is nothing to plan."""
        stages = [queue.stage for queue in self._expected.values()]
        return self.room_bytes == math.inf and len(set(stages)) < len(stages)

    @property
    def headroom_bytes(self) -> int:
        """What the caches must leave free."""
        absent = [each for id_, each in self._expected.items() if id_ not in self.held]
        return WORKING_BYTES + sum(self._bytes(each) for each in absent if not self.in_the_way(each))

    def measure(self, free_bytes: float) -> None:
        self.room_bytes = free_bytes + sum(map(self._bytes, self.held.values()))

    def expect(self, queues: Sequence[Queue]) -> None:
        """All work from now on is in these queues, so any other model can go."""
        if self._expected.keys() != {queue.model_id for queue in queues}:
            self.most, self.cache_share = None, 1.0
        self._expected = {queue.model_id: queue for queue in queues}
        self.held = {
            id_: queue
            for id_, queue in self._expected.items()
            if id_ in self.held and self.held[id_].model == queue.model
        }

    def in_the_way(self, queue: Queue) -> list[str]:
        """The models to put away before this queue's can work.

        An estimate displaces only a model of the same stage. The stages alternate too quickly to take turns
        with each other, unless they must.
        """
        if queue.model_id in self.held:
            return []
        rivals = [id_ for id_, each in self.held.items() if each.stage == queue.stage]
        leaving: list[str] = []
        while rivals and self._need(queue, [self.held[id_] for id_ in rivals]) > self.room_bytes:
            leaving.append(rivals.pop(0))
        staying = rivals + [id_ for id_, each in self.held.items() if each.stage != queue.stage]
        return leaving + (staying[: max(0, len(staying) + 1 - self.most)] if self.most else [])

    def admit(self, queue: Queue, with_others: bool) -> bool:
        """Hold its model and, if asked, all the others that fit. Returns whether any had to make way."""
        leaving = self.in_the_way(queue)
        for id_ in leaving:
            del self.held[id_]
        self.use(queue)
        for other in self._expected.values() if with_others else ():
            if not self.in_the_way(other):
                self.held.setdefault(other.model_id, other)
        return bool(leaving)

    def use(self, queue: Queue) -> None:
        self.held.pop(queue.model_id, None)
        self.held[queue.model_id] = queue

    def shrink_caches(self) -> bool:
        if can := self.cache_share > LEAST_CACHE_SHARE or len(self.held) == 1:
            self.cache_share /= 2
        return can

    def hold_fewer(self) -> bool:
        if can := len(self.held) > 1:
            self.most, self.cache_share = len(self.held) - 1, 1.0
        return can

    def _need(self, queue: Queue, rivals: Sequence[Queue]) -> int:
        """Room is kept for every judge and for one engine, whether or not they have been loaded yet."""
        others = [each for each in self._expected.values() if each.stage != queue.stage]
        engine = max((self._bytes(each) for each in others if each.stage is Stage.SYNTHESISE), default=0)
        judges = [each for each in others if each.stage is not Stage.SYNTHESISE]
        return WORKING_BYTES + engine + sum(map(self._bytes, [queue, *rivals, *judges]))

    def _bytes(self, queue: Queue) -> int:
        # Checkpoints are mostly in half precision, which only CUDA runs as it is.
        return queue.model.file_bytes * (1 if self.device.startswith("cuda") else 2) + OVERHEAD_BYTES
