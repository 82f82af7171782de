"""Plan which models are resident on a worker's device. Those that do not fit together are swapped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from besttake.workers.protocol import Stage
from besttake.workers.queue import Queue

WORKING_BYTES = 4 << 30
"""For the batch at hand. Only one model works at a time."""
OVERHEAD_BYTES = 1 << 29
"""For each model besides its weights: its prompts, and its own CUDA context if it has its own process."""
LEAST_CACHE_SHARE = 1 / 16
"""Below this, swapping models costs less than smaller caches would."""


@dataclass
class Residency:
    device: str
    room_bytes: float = math.inf
    max_models: int | None = None
    """How many models at once."""
    cache_share: float = 1.0
    """Of the slots and memory that the caches would have. Both are lowered when memory runs out."""
    resident: dict[str, Queue] = field(default_factory=dict)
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
        absent = [each for id_, each in self._expected.items() if id_ not in self.resident]
        return WORKING_BYTES + sum(self._bytes(each) for each in absent if not self.evictions(each))

    def measure(self, free_bytes: float) -> None:
        self.room_bytes = free_bytes + sum(map(self._bytes, self.resident.values()))

    def expect(self, queues: Sequence[Queue]) -> None:
        """All work from now on is in these queues, so any other model can go."""
        if self._expected.keys() != {queue.model_id for queue in queues}:
            self.max_models, self.cache_share = None, 1.0
        self._expected = {queue.model_id: queue for queue in queues}
        self.resident = {
            id_: queue
            for id_, queue in self._expected.items()
            if id_ in self.resident and self.resident[id_].model == queue.model
        }

    def evictions(self, queue: Queue) -> list[str]:
        """The models to unload before this queue's can work.

        An estimate evicts only a model of the same stage. The stages alternate too quickly to be swapped
        with each other, unless memory has run out.
        """
        if queue.model_id in self.resident:
            return []
        same_stage = [id_ for id_, each in self.resident.items() if each.stage == queue.stage]
        evicted: list[str] = []
        while same_stage and self._need(queue, [self.resident[id_] for id_ in same_stage]) > self.room_bytes:
            evicted.append(same_stage.pop(0))
        staying = same_stage + [id_ for id_, each in self.resident.items() if each.stage != queue.stage]
        return evicted + (staying[: max(0, len(staying) + 1 - self.max_models)] if self.max_models else [])

    def admit(self, queue: Queue, with_others: bool) -> bool:
        """Hold its model and, if asked, all the others that fit. Returns whether any was evicted."""
        evicted = self.evictions(queue)
        for id_ in evicted:
            del self.resident[id_]
        self.use(queue)
        for other in self._expected.values() if with_others else ():
            if not self.evictions(other):
                self.resident.setdefault(other.model_id, other)
        return bool(evicted)

    def use(self, queue: Queue) -> None:
        self.resident.pop(queue.model_id, None)
        self.resident[queue.model_id] = queue

    def shrink_caches(self) -> bool:
        if can := self.cache_share > LEAST_CACHE_SHARE or len(self.resident) == 1:
            self.cache_share /= 2
        return can

    def lower_model_limit(self) -> bool:
        if can := len(self.resident) > 1:
            self.max_models, self.cache_share = len(self.resident) - 1, 1.0
        return can

    def _need(self, queue: Queue, same_stage: Sequence[Queue]) -> int:
        """Room is kept for every judge and for one engine, whether or not they have been loaded yet."""
        others = [each for each in self._expected.values() if each.stage != queue.stage]
        engine = max((self._bytes(each) for each in others if each.stage is Stage.SYNTHESISE), default=0)
        judges = [each for each in others if each.stage is not Stage.SYNTHESISE]
        return WORKING_BYTES + engine + sum(map(self._bytes, [queue, *same_stage, *judges]))

    def _bytes(self, queue: Queue) -> int:
        # Checkpoints are mostly in half precision, which only CUDA runs as it is.
        return queue.model.file_bytes * (1 if self.device.startswith("cuda") else 2) + OVERHEAD_BYTES
