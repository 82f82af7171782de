"""Keep every worker busy with batches, and carry on when one of them dies."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, Protocol

from besttake.errors import ModelError
from besttake.weights import Model
from besttake.workers.lanes import LIVES, Item, Lane, Ticket
from besttake.workers.link import Link
from besttake.workers.messages import WorkerDiedError

BENCH_CHECK_S = 0.05


class Observer(Protocol):
    def warn(self, message: str) -> None: ...

    def timing(self, stage: str) -> AbstractContextManager[None]: ...


@dataclass(eq=False)
class _Seat:
    """A device's place in the pool. It outlasts the workers that fill it."""

    link: Link
    loaded: dict[str, Model] = field(default_factory=dict)
    is_up: bool = False
    proven: set[str] = field(default_factory=set)
    """The stages in which its present worker has finished a batch."""
    faults: Counter[str] = field(default_factory=Counter)
    """By stage, the deaths in a row that were its own fault: in loading, or on work that another could do."""


class Pool:
    """A worker is started when there is first something to do, and a model when it is first needed."""

    def __init__(self, links: Sequence[Link], observer: Observer) -> None:
        self._seats = [_Seat(link) for link in links]
        self._observer = observer
        self._lanes: set[Lane[Any, Any]] = set()
        self._serials = count()
        self._news = asyncio.Event()
        self._idle = 0
        self._tasks = asyncio.TaskGroup()
        self._retirements: dict[Lane[Any, Any], list[str]] = defaultdict(list)

    async def serve(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `work`, and whatever it asks of the pool. The first failure on either side ends both."""
        try:
            async with self._tasks:
                serving = [self._tasks.create_task(self._fill(seat)) for seat in self._seats]
                await work()
                for task in serving:
                    task.cancel()
            for message in chain(*self._retirements.values()):
                self._observer.warn(message)
        except BaseExceptionGroup as group:
            first: BaseException = group
            while isinstance(first, BaseExceptionGroup):
                first = first.exceptions[0]
            raise first from first.__cause__

    def do(self, lane: Lane[Item, Any], key: str, item: Item) -> asyncio.Future[None]:
        """Done once the result is in the store. Those who ask for one key at the same time share the work."""
        if key not in lane.unfinished:
            ticket = Ticket(key, item, next(self._serials), asyncio.get_running_loop().create_future())
            lane.unfinished[key] = ticket
            lane.waiting.append(ticket)
            self._lanes.add(lane)
            self._news.set()
        return lane.unfinished[key].done

    async def _fill(self, seat: _Seat) -> None:
        while True:
            lane = await self._oldest_lane()
            try:
                if seat.loaded.get(lane.stage) == lane.model:
                    await self._run_batch(seat, lane)
                else:
                    # No batch is held meanwhile, so that the others can take it.
                    await self._load(seat, lane)
            except ModelError as error:
                if len(self._seats) == 1:
                    raise
                seat.link.stop()
                self._seats.remove(seat)
                # Told once another has done the same work. If none can, the last one's error says it all.
                self._retirements[lane].append(f"The run goes on without {seat.link.name}: {error}")
                return

    async def _oldest_lane(self) -> Lane[Any, Any]:
        """First come, first served: work of one kind piles up into full batches, and no line is starved."""
        while not (lanes := [lane for lane in self._lanes if lane.waiting]):
            self._news.clear()
            self._idle += 1
            await self._news.wait()
            self._idle -= 1
        return min(lanes, key=lambda lane: lane.waiting[0].serial)

    async def _load(self, seat: _Seat, lane: Lane[Any, Any]) -> None:
        link, model = seat.link, lane.model
        try:
            with self._observer.timing("load"):
                await link.start()
                seat.is_up = True
                await link.call("load", lane.stage, model.spec, await link.deliver(model.weights))
            seat.loaded[lane.stage] = model
        except WorkerDiedError as death:
            self._bury(seat)
            _blame(seat, lane.stage, f"as it loads {model.spec.name} ({death})")
            self._observer.warn(f"The worker on {link.name} died ({death}). The run goes on.")

    async def _run_batch(self, seat: _Seat, lane: Lane[Any, Any]) -> None:
        fair_share = -(-len(lane.waiting) // (1 + self._idle))
        batch = lane.next_batch(min(fair_share, lane.batch_size(seat.link.device)))
        try:
            with self._observer.timing(lane.stage):
                results = await lane.send(seat.link, [ticket.item for ticket in batch])
        except WorkerDiedError as death:
            await self._recover(seat, lane, batch, str(death))
        except ModelError:
            self._put_back(lane, batch)
            raise
        else:
            seat.proven.add(lane.stage)
            del seat.faults[lane.stage]
            for message in self._retirements.pop(lane, ()):
                self._observer.warn(message)
            # A task of its own, so that the device has its next batch before the disk gets this one.
            self._tasks.create_task(_finish(lane, batch, results))

    async def _recover(self, seat: _Seat, lane: Lane[Any, Any], batch: list[Ticket[Any]], cause: str) -> None:
        """Either the device is at fault or the batch is. Letting another device try the batch shows which."""
        self._observer.warn(f"The worker on {seat.link.name} died ({cause}). Its batch is made again.")
        was_proven = lane.stage in seat.proven
        self._bury(seat)
        if was_proven or not self._any_up():
            for ticket in batch:
                ticket.deaths += 1
        if batch[0].deaths >= LIVES:
            lane.finish(batch, [lane.give_up(cause)])
            return
        self._put_back(lane, batch)
        while self._any_up():
            if all(ticket.done.done() for ticket in batch):
                if all(ticket.deaths < LIVES for ticket in batch):
                    _blame(seat, lane.stage, f"on work that the others can do ({cause})")
                return
            await asyncio.sleep(BENCH_CHECK_S)

    def _bury(self, seat: _Seat) -> None:
        seat.link.stop()
        seat.is_up = False
        seat.proven.clear()
        # A whole machine may be gone. Loading what is loaded costs nothing, and finds the dead with no batch.
        for each in self._seats:
            each.loaded.clear()

    def _put_back(self, lane: Lane[Any, Any], batch: Sequence[Ticket[Any]]) -> None:
        lane.waiting.extendleft(reversed(batch))
        self._news.set()

    def _any_up(self) -> bool:
        return any(seat.is_up for seat in self._seats)


def _blame(seat: _Seat, stage: str, occasion: str) -> None:
    seat.faults[stage] += 1
    if seat.faults[stage] >= LIVES:
        raise ModelError(
            f"The worker on {seat.link.name} keeps dying {occasion}. "
            "Finished takes are kept: free some memory, or choose another --device."
        )


async def _finish(lane: Lane[Any, Any], batch: Sequence[Ticket[Any]], results: Sequence[Any]) -> None:
    lane.finish(batch, results)
