"""Keep one worker's device busy: decide what it gets next, load its models, and take its results."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Protocol

from besttake.models.budgets import ModelBudget
from besttake.workers.hangs import Watchdog, loading_limit_s, work_limit_s
from besttake.workers.protocol import Capacity, MemoryPlan, ModelToLoad, Stage, WorkerHandle, WorkerOutput
from besttake.workers.queue import Queue, Ticket
from besttake.workers.residency import Residency
from besttake.workers.shares import has_moved, work_shares

BATCHES_ON_A_GPU = 3
"""Of each model: one being made ready, one on the device and one being finished."""
ROLLING_LEAD = 1.5
"""Requests for each slot of a rolling engine, so that a free slot never waits for the coordinator."""
LONGEST_WAIT_S = 120
"""For a batch to fill. Behind a slow engine, lines would otherwise appear only every half hour."""
FEWEST_SLOTS = 8

Results = Mapping[Queue, Sequence[tuple[Ticket[Any], Any]]]


class Observer(Protocol):
    """What the workers need of a run's `Progress`."""

    stage_seconds: dict[str, float]

    def warn(self, message: str) -> None: ...

    def report_share(self, activity: str, share: float) -> None: ...

    def work_left(self) -> ModelBudget: ...

    def timing(self, stage: str) -> AbstractContextManager[None]: ...


class Dispatcher:
    """The coordinator's state for one device. It outlasts both a worker's process and a job."""

    def __init__(self, worker: WorkerHandle) -> None:
        self.worker, self.residency = worker, Residency(worker.device)
        self.in_flight: dict[str, Ticket[Any]] = {}
        self.capacities: dict[str, Capacity] = {}
        """Of the models that the worker is known to hold, made ready for the present queues."""
        self.is_up = False
        self.proven: set[str] = set()
        """The models that have given a result on its present worker."""
        self.faults: Counter[str] = Counter()
        """Consecutive deaths that were this device's fault, under "load" or the id of the model at work."""
        self._watchdog = Watchdog()
        self._queues: Sequence[Queue] = ()
        self._shares: Mapping[str, float] = {}
        """Of the work, by engine, when the worker's memory was last divided."""
        self._held: Counter[Queue] = Counter()
        """How many of the items in flight came from each queue."""
        self._rolling: set[str] = set()
        """The models that batch continuously."""

    def expect(self, queues: Sequence[Queue]) -> None:
        self._queues = queues
        self.residency.expect(queues)
        self.capacities = {}
        self.faults.clear()
        self._watchdog = Watchdog()

    def next_queue(self, more_is_coming: bool) -> Queue | None:
        """First come, first served, so no line is starved.

        But a batch that can wait is left to fill, and a model that would evict another waits until there
        is nothing else to do.
        """

        def is_filling(queue: Queue) -> bool:
            return more_is_coming and self._could_be_fuller(queue)

        def order(queue: Queue) -> tuple[bool, bool, int]:
            return bool(self.residency.evictions(queue)), is_filling(queue), queue.waiting[0].serial

        queues = sorted((queue for queue in self._queues if queue.waiting), key=order)
        if not self.in_flight:
            return None if all(map(is_filling, queues)) else queues[0]
        if next(iter(self.in_flight.values())).is_suspect:
            return None
        for queue in queues:
            if any(order(queue)[:2]):
                break
            if queue.model_id not in self.capacities or queue.waiting[0].is_suspect:
                break  # Loading, and trying a suspect, both need an empty worker.
            if self._room(queue):
                return queue
        return None

    async def load(self, queue: Queue, with_others: bool, work_left: ModelBudget, workers: int) -> bool:
        """Returns whether another model was evicted. No work is held meanwhile, so others can take it."""
        worker, residency = self.worker, self.residency
        await worker.start()
        self.is_up = True
        if residency.needs_measuring:
            residency.measure(await self._call_loading([queue], "free_bytes") / worker.sharers)
        has_evicted, self._shares = residency.admit(queue, with_others), self._work_shares()
        wanted = {
            id_: ModelToLoad(
                each.model.spec,
                await worker.deliver(each.model.weights),
                self._budget(each, work_left, workers),
            )
            for id_, each in residency.resident.items()
        }
        memory = MemoryPlan(residency.headroom_bytes, worker.sharers, residency.cache_share)
        self.capacities = await self._call_loading(residency.resident.values(), "load", wanted, memory)
        self._rolling = {id_ for id_, capacity in self.capacities.items() if capacity.is_rolling}
        return has_evicted

    async def submit(self, queue: Queue, most: int) -> None:
        tickets = {str(each.serial): each for each in queue.pop_batch(min(most, self._room(queue)))}
        self.residency.use(queue)
        self.in_flight |= tickets
        self._held[queue] += len(tickets)
        batch = queue.batch({id_: ticket.item for id_, ticket in tickets.items()})
        if batch.speaker_judge not in self.capacities or next(iter(tickets.values())).is_suspect:
            batch = replace(batch, speaker_judge=None)
        if lacking := await self._call("submit", batch):
            references = await asyncio.to_thread(lambda: {key: queue.reference(key) for key in lacking})
            await self._call("submit", replace(batch, references=references))
        if has_moved(self._work_shares(), self._shares):
            self.capacities = {}  # It gets no more until it is empty, and is then made ready again.

    async def collect(self) -> WorkerOutput:
        return await self._call("collect")

    def receive(self, output: WorkerOutput, observer: Observer) -> Results:
        for message in output.warnings:
            observer.warn(message)
        if output.activity:
            observer.report_share(*output.activity)
        for stage, seconds in output.seconds.items():
            observer.stage_seconds[stage] += seconds
        results = defaultdict(list)
        for id_, result in output.results.items():
            ticket = self.in_flight.pop(id_)
            results[ticket.queue].append((ticket, result))
        for queue, each in results.items():
            self._held -= Counter({queue: len(each)})
            self.proven.add(queue.model_id)
            del self.faults[queue.model_id]
        return results

    def stop(self) -> list[Ticket[Any]]:
        """End the worker, and return the work that it had."""
        self.worker.stop()
        lost = list(self.in_flight.values())
        self.in_flight, self.capacities, self.proven, self.is_up = {}, {}, set(), False
        self._held.clear()
        self.residency.resident.clear()
        return lost

    async def _call_loading(self, queues: Iterable[Queue], method: str, *arguments: Any) -> Any:
        """It has a watchdog of its own, since a slow load says nothing of how long work takes."""
        call = self.worker.call(method, *arguments)
        return await Watchdog().wait(
            call, lambda: loading_limit_s(sum(queue.model.file_bytes for queue in queues))
        )

    async def _call(self, method: str, *arguments: Any) -> Any:
        return await self._watchdog.wait(self.worker.call(method, *arguments), self._limit_s)

    def _limit_s(self) -> float:
        """That of the slowest model at work, since the device runs one at a time."""
        limits_s = [
            work_limit_s(
                queue,
                [ticket.item for ticket in self.in_flight.values() if ticket.queue is queue],
                self.worker.device,
                is_rolling=queue.model_id in self._rolling,
            )
            for queue in self._held
        ]
        return max(limits_s, default=0)

    def _room(self, queue: Queue) -> int:
        """How many of the queue's items the worker should be sent now."""
        slots, held = self.capacities[queue.model_id].slots, self._held[queue]
        if queue.model_id in self._rolling:
            return int(ROLLING_LEAD * slots) - held
        if self.worker.device == "cpu":  # A second batch would only wait, when another worker may be free.
            return slots if all(other.model_id in self._rolling for other in self._held) else 0
        if held and len(queue.waiting) < slots:
            return 0  # While the device has one of its batches, the next may as well fill.
        return slots if held + slots <= BATCHES_ON_A_GPU * slots else 0

    def _could_be_fuller(self, queue: Queue) -> bool:
        capacity = self.capacities.get(queue.model_id)
        return (
            queue.can_wait
            and len(queue.waiting) < (capacity.slots if capacity else 1)
            and time.monotonic() - queue.waiting[0].queued_at < LONGEST_WAIT_S
        )

    def _work_shares(self) -> dict[str, float]:
        return work_shares(
            {each.model_id: each.asked for each in self._queues if each.stage is Stage.SYNTHESISE}
        )

    def _budget(self, queue: Queue, whole: ModelBudget, workers: int) -> ModelBudget:
        """Slots come in powers of two, so that jobs of much the same size can share a cache."""
        share = self._shares.get(queue.model_id, 1.0)
        items = max(round(share * whole.slots), len(queue.unfinished))
        worth_having = max(FEWEST_SLOTS, 1 << (items // workers).bit_length())
        slots = min(queue.batch_size(self.worker.device), worth_having)
        return replace(whole, slots=slots, speech_s=share * whole.speech_s / workers)
