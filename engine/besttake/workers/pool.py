"""Share the queues' work among the workers, and carry on when one of them dies or hangs."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from besttake.errors import CacheTooLargeError, ModelError, NoRoomError, WorkerDiedError
from besttake.workers.dispatcher import LONGEST_WAIT_S, Dispatcher, Observer, Results
from besttake.workers.hangs import WorkerHungError
from besttake.workers.protocol import Stage, WorkerOutput
from besttake.workers.queue import MAX_ATTEMPTS, Queue, Ticket

SUSPECT_GROUPS = 16
"""The items that a worker died on are tried in this many groups, until the one at fault is alone."""


class Pool:
    """A worker is started when there is first something to do.

    Its models all load together if takes are to be made, or `loads_all` says that they will be. Otherwise
    each loads when it is first needed.
    """

    def __init__(
        self, dispatchers: Sequence[Dispatcher], queues: Sequence[Queue], observer: Observer, loads_all: bool
    ) -> None:
        self.dispatchers = list(dispatchers)
        self.swaps_models = False
        """Whether any worker has had to unload one model to make room for another."""
        self._observer, self._loads_all = observer, loads_all
        self._more_is_coming = False
        self._wakeups = {dispatcher: asyncio.Event() for dispatcher in dispatchers}
        self._idle: set[Dispatcher] = set()
        self._tasks = asyncio.TaskGroup()
        self._retirements: list[tuple[Collection[str], str]] = []
        for dispatcher in dispatchers:
            dispatcher.expect(queues)
        for queue in queues:
            queue.on_work = self._wake

    async def serve(self, work: Callable[["Pool"], Awaitable[None]]) -> None:
        """Run `work`, and whatever it puts in the queues. The first failure on either side ends both."""
        try:
            async with self._tasks:
                serving = [self._tasks.create_task(self._keep_busy(each)) for each in self.dispatchers]
                await work(self)
                for task in serving:
                    task.cancel()
            for dispatcher in filter(lambda each: each.in_flight, self.dispatchers):
                dispatcher.stop()  # No one is waiting for that work, and it must not reach the next job.
            for _, message in self._retirements:
                self._observer.warn(message)
        except BaseExceptionGroup as group:
            first: BaseException = group
            while isinstance(first, BaseExceptionGroup):
                first = first.exceptions[0]
            raise first from first.__cause__

    def expect_more(self, is_coming: bool) -> None:
        """Say whether more work is coming. While it is, a batch that can wait is left to fill."""
        if self._more_is_coming and not is_coming:
            self._wake()
        self._more_is_coming = is_coming

    def _wake(self) -> None:
        for event in self._wakeups.values():
            event.set()

    async def _keep_busy(self, dispatcher: Dispatcher) -> None:
        while True:
            try:
                try:
                    await self._dispatch(dispatcher)
                except WorkerDiedError as death:
                    await self._recover(dispatcher, death)
            except ModelError as error:
                if not self._make_room(dispatcher, error):
                    return self._retire(dispatcher, error)

    async def _dispatch(self, dispatcher: Dispatcher) -> None:
        """Until the worker fails. Its next work is sent before its last results are stored."""
        wakeup = self._wakeups[dispatcher]
        collecting: asyncio.Future[WorkerOutput] | None = None
        try:
            while True:
                wakeup.clear()
                if collecting and collecting.done():
                    results = dispatcher.receive(collecting.result(), self._observer)
                    self._tasks.create_task(self._store(results))
                    collecting = None
                if dispatcher.in_flight and not collecting:
                    collecting = asyncio.ensure_future(dispatcher.collect())
                    collecting.add_done_callback(lambda _: wakeup.set())
                if not (queue := dispatcher.next_queue(self._more_is_coming)):
                    if not dispatcher.in_flight:
                        self._idle.add(dispatcher)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(None if dispatcher.in_flight else LONGEST_WAIT_S):
                            await wakeup.wait()
                    self._idle.discard(dispatcher)
                elif queue.model_id in dispatcher.capacities:
                    await dispatcher.submit(queue, most=-(-len(queue.waiting) // (1 + len(self._idle))))
                else:
                    await self._load(dispatcher, queue)
        finally:
            if collecting and not collecting.cancel():
                collecting.exception()  # The same failure has been met in another call.

    async def _load(self, dispatcher: Dispatcher, queue: Queue) -> None:
        name, with_others = dispatcher.worker.name, self._loads_all or queue.stage is Stage.SYNTHESISE
        try:
            with self._observer.timing("load"):
                if await dispatcher.load(
                    queue, with_others, self._observer.work_left(), len(self.dispatchers)
                ):
                    self._note_swapping(dispatcher)
        except WorkerDiedError as death:
            loading = [
                each
                for id_, each in dispatcher.residency.resident.items()
                if id_ not in dispatcher.capacities
            ]
            names = ", ".join(each.model.spec.name for each in loading or [queue])
            self._stop_dead_worker(dispatcher)
            _count_fault(dispatcher, ["load"], f"as it loads {names} ({death})")
            self._observer.warn(f"{_describe_death(name, death)} The run goes on.")
        else:
            del dispatcher.faults["load"]

    async def _store(self, results: Results) -> None:
        for queue, each in results.items():
            queue.finish(each)
            for retirement in [each for each in self._retirements if queue.model_id in each[0]]:
                self._retirements.remove(retirement)
                self._observer.warn(retirement[1])

    async def _recover(self, dispatcher: Dispatcher, death: WorkerDiedError) -> None:
        """Either the device is at fault or its work is. Letting another device try the work shows which."""
        self._observer.warn(f"{_describe_death(dispatcher.worker.name, death)} Its batch is made again.")
        proven, lost = dispatcher.proven, self._stop_dead_worker(dispatcher)
        for ticket in lost:
            if ticket.queue.model_id in proven or not self._any_up():
                ticket.deaths += 1
                ticket.max_batch = max(1, len(lost) // SUSPECT_GROUPS)
        if len(lost) == 1 and lost[0].deaths >= MAX_ATTEMPTS:
            lost[0].queue.finish([(lost[0], lost[0].queue.failed_result(str(death)))])
            return
        _put_back(lost)
        wakeup = self._wakeups[dispatcher]
        while self._any_up():
            if all(ticket.done.done() for ticket in lost):
                if all(ticket.deaths < MAX_ATTEMPTS for ticket in lost):
                    models = {ticket.queue.model_id for ticket in lost}
                    _count_fault(dispatcher, models, f"on work that the others can do ({death})")
                return
            wakeup.clear()
            await wakeup.wait()

    def _make_room(self, dispatcher: Dispatcher, error: ModelError) -> bool:
        """Only a new worker is sure to be rid of the failed try, which its traceback still holds."""
        if isinstance(error, CacheTooLargeError) and dispatcher.residency.shrink_caches():
            self._observer.warn(
                f"Memory ran out on {dispatcher.worker.name}, so it works on fewer takes at once."
            )
        elif isinstance(error, NoRoomError) and dispatcher.residency.lower_model_limit():
            self._note_swapping(dispatcher)
        else:
            return False
        _put_back(self._stop_dead_worker(dispatcher))
        return True

    def _retire(self, dispatcher: Dispatcher, error: ModelError) -> None:
        if len(self.dispatchers) == 1:
            raise error
        unproven = dispatcher.residency.resident.keys() - dispatcher.proven
        models = {ticket.queue.model_id for ticket in dispatcher.in_flight.values()} or unproven
        _put_back(dispatcher.stop())
        self._wake()
        self.dispatchers.remove(dispatcher)
        # Reported once another has done the same work. If none can, the last one's error says it all.
        self._retirements.append((models, f"The run goes on without {dispatcher.worker.name}: {error}"))

    def _note_swapping(self, dispatcher: Dispatcher) -> None:
        if not self.swaps_models:
            name = dispatcher.worker.name
            self._observer.warn(f"The models do not all fit on {name} at once, so they take turns.")
        self.swaps_models = True

    def _stop_dead_worker(self, dispatcher: Dispatcher) -> list[Ticket[Any]]:
        # A whole machine may be gone. Loading what is loaded costs nothing, and finds the dead with no batch.
        for idle in self._idle:
            idle.capacities = {}
        self._wake()
        return dispatcher.stop()

    def _any_up(self) -> bool:
        return any(each.is_up for each in self.dispatchers)


def _describe_death(name: str, death: WorkerDiedError) -> str:
    fate = "hung and is replaced" if isinstance(death, WorkerHungError) else "died"
    return f"The worker on {name} {fate} ({death})."


def _put_back(tickets: Sequence[Ticket[Any]]) -> None:
    for ticket in reversed(tickets):
        ticket.queue.put_back(ticket)


def _count_fault(dispatcher: Dispatcher, models: Collection[str], occasion: str) -> None:
    dispatcher.faults.update(models)
    if any(dispatcher.faults[each] >= MAX_ATTEMPTS for each in models):
        raise ModelError(
            f"The worker on {dispatcher.worker.name} keeps dying {occasion}. "
            "Finished takes are kept: free some memory, or choose another --device."
        )
