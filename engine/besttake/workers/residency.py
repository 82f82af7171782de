"""Plan which models are resident on a worker's device. Those that do not fit together are swapped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from besttake.workers.protocol import Stage
from besttake.workers.queue import Queue
from besttake.workers.weight_sizes import least_card_bytes

CPU_WORKING_BYTES = 1 << 30
"""Memory that is kept for the batch at hand. Only one model works at a time."""
CARD_WORKING_SHARE, MOST_CARD_WORKING_BYTES = 1 / 8, 4 << 30
"""A card keeps a share of its memory instead, since a larger card gets larger batches."""
OVERHEAD_BYTES = 1 << 29
"""For each model besides its weights: its prompts, and its own CUDA context if it has its own process."""
SMALL_MODEL_BYTES = 1 << 27
"""A model with smaller files is not worth swapping with another of its stage."""
LEAST_CACHE_SHARE = 1 / 16
"""Below this, swapping models costs less than smaller caches would."""


@dataclass
class Residency:
    device: str
    room_bytes: float = math.inf
    limit_bytes: float = math.inf
    """On the estimates of all the resident models together."""
    cache_share: float = 1.0
    """Of the slots and memory that the caches would have. Both are lowered when memory runs out."""
    resident: dict[str, Queue] = field(default_factory=dict)
    """By model id, the least recently used first."""
    _expected: dict[str, Queue] = field(default_factory=dict)
    _least_card_bytes: dict[str, int] = field(default_factory=dict)

    @property
    def needs_measuring(self) -> bool:
        """On a CPU, with one model for each stage, there is nothing to plan."""
        stages = [queue.stage for queue in self._expected.values() if self._is_large(queue)]
        has_plan = len(set(stages)) < len(stages) or (self._is_card and bool(stages))
        return self.room_bytes == math.inf and has_plan

    @property
    def headroom_bytes(self) -> int:
        """What the caches must leave free."""
        absent = [queue for id_, queue in self._expected.items() if id_ not in self.resident]
        return self._working_bytes + sum(self._bytes(queue) for queue in absent if not self.evictions(queue))

    def measure(self, free_bytes: float) -> None:
        self.room_bytes = free_bytes + sum(map(self._bytes, self.resident.values()))

    def expect(self, queues: Sequence[Queue]) -> None:
        """All work from now on is in these queues, so any other model can go."""
        if self._expected.keys() != {queue.model_id for queue in queues}:
            self.limit_bytes, self.cache_share = math.inf, 1.0
        self._expected = {queue.model_id: queue for queue in queues}
        self._least_card_bytes = {
            id_: least_card_bytes(queue.model, self.device)
            if self._is_card and self._uses_device(queue)
            else 0
            for id_, queue in self._expected.items()
        }
        self.resident = {
            id_: queue
            for id_, queue in self._expected.items()
            if id_ in self.resident and self.resident[id_].model == queue.model
        }

    def evictions(self, queue: Queue) -> list[str]:
        """The models to unload before this queue's can work.

        A generous estimate evicts only a model of the same stage. The stages alternate too quickly to be
        swapped with each other unless they are sure not to fit, and then the largest models go first.
        """
        if queue.model_id in self.resident or not self._uses_device(queue):
            return []
        staying = [held for held in self.resident.values() if self._uses_device(held)]
        rivals = [held for held in staying if held.stage == queue.stage and self._is_large(held)]
        evicted: list[Queue] = []
        while rivals and self._is_large(queue) and self._need(queue, rivals) > self.room_bytes:
            evicted.append(rivals.pop(0))
        staying = sorted((held for held in staying if held not in evicted), key=self._bytes, reverse=True)
        while staying and self._cannot_fit([queue, *staying]):
            evicted.append(staying.pop(0))
        return [held.model_id for held in evicted]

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
        """So that the largest model has room beside all but the second largest."""
        sizes = sorted(filter(None, map(self._bytes, self.resident.values())))
        if can := len(sizes) > 1:
            self.limit_bytes, self.cache_share = sum(sizes) - sizes[-2], 1.0
        return can

    @property
    def _is_card(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def _working_bytes(self) -> int:
        if self._is_card:
            return int(min(CARD_WORKING_SHARE * self.room_bytes, MOST_CARD_WORKING_BYTES))
        return CPU_WORKING_BYTES

    def _uses_device(self, queue: Queue) -> bool:
        return not (self._is_card and queue.model.spec.cpu_only)

    def _is_large(self, queue: Queue) -> bool:
        return self._uses_device(queue) and queue.model.file_bytes >= SMALL_MODEL_BYTES

    def _cannot_fit(self, queues: Sequence[Queue]) -> bool:
        least = sum(self._least_card_bytes[queue.model_id] for queue in queues)
        return least > max(0, self.room_bytes - self._working_bytes) or (
            sum(map(self._bytes, queues)) > self.limit_bytes
        )

    def _need(self, queue: Queue, rivals: Sequence[Queue]) -> int:
        """Room is kept for every judge and for one engine, whether or not they have been loaded yet."""
        others = [other for other in self._expected.values() if other.stage != queue.stage]
        engine = max((self._bytes(other) for other in others if other.stage is Stage.SYNTHESISE), default=0)
        judges = [other for other in others if other.stage is not Stage.SYNTHESISE]
        return self._working_bytes + engine + sum(map(self._bytes, [queue, *rivals, *judges]))

    def _bytes(self, queue: Queue) -> int:
        """A generous estimate."""
        if not self._uses_device(queue):
            return 0
        # Checkpoints are mostly in half precision, which a CPU may have to run in fp32.
        weights = queue.model.file_bytes * (1 if self._is_card else 2)
        return max(weights, self._least_card_bytes[queue.model_id]) + OVERHEAD_BYTES
