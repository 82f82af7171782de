"""Keep every worker busy with batches, and carry on when one of them dies."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, Protocol

from besttake.errors import ModelError, NoRoomError, WorkerDiedError
from besttake.workers.lanes import LIVES, Item, Lane, Ticket
from besttake.workers.link import Link
from besttake.workers.shelf import Shelf

BENCH_CHECK_S = 0.05


class Observer(Protocol):
    def warn(self, message: str) -> None: ...

    def timing(self, stage: str) -> AbstractContextManager[None]: ...


@dataclass(eq=False)
class _Seat:
    """A device's place in the pool. It outlasts the workers that fill it."""

    link: Link
    shelf: Shelf
    confirmed: set[str] = field(default_factory=set)
    """The slots that its worker is known to hold."""
    is_up: bool = False
    proven: set[str] = field(default_factory=set)
    """The slots whose models have finished a batch on its present worker."""
    faults: Counter[str] = field(default_factory=Counter)
    """By slot, the deaths in a row that were its own fault: in loading, or on work that another could do."""


class Pool:
    """A worker is started when there is first something to do, and a model when it is first needed."""

    def __init__(self, links: Sequence[Link], observer: Observer) -> None:
        self.takes_turns = False
        """Whether any worker has had to put one model away to make room for another."""
        self._seats = [_Seat(link, Shelf(link.device)) for link in links]
        self._observer = observer
        self._lanes: list[Lane[Any, Any]] = []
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

    def expect(self, lanes: Sequence[Lane[Any, Any]]) -> None:
        """All work from now on is in these lanes, so any other model can go."""
        self._lanes = list(lanes)
        for seat in self._seats:
            seat.shelf.expect(lanes)

    def do(self, lane: Lane[Item, Any], key: str, item: Item) -> asyncio.Future[None]:
        """Done once the result is in the store. Those who ask for one key at the same time share the work."""
        if key not in lane.unfinished:
            ticket = Ticket(key, item, next(self._serials), asyncio.get_running_loop().create_future())
            lane.unfinished[key] = ticket
            lane.waiting.append(ticket)
            self._news.set()
        return lane.unfinished[key].done

    async def _fill(self, seat: _Seat) -> None:
        while True:
            lane = await self._next_lane(seat.shelf)
            try:
                if lane.slot in seat.confirmed and seat.shelf.holds(lane):
                    seat.shelf.use(lane)
                    await self._run_batch(seat, lane)
                else:
                    # No batch is held meanwhile, so that the others can take it.
                    await self._load(seat, lane)
            except ModelError as error:
                if isinstance(error, NoRoomError) and seat.shelf.shrink(lane):
                    # Only a new worker is sure to be rid of the failed try, which its traceback still holds.
                    self._note_turns(seat.link)
                    self._bury(seat)
                    continue
                if len(self._seats) == 1:
                    raise
                seat.link.stop()
                self._seats.remove(seat)
                # Told once another has done the same work. If none can, the last one's error says it all.
                self._retirements[lane].append(f"The run goes on without {seat.link.name}: {error}")
                return

    async def _next_lane(self, shelf: Shelf) -> Lane[Any, Any]:
        """First come, first served: work of one kind piles up into full batches, and no line is starved.

        But a model that would displace another waits until there is nothing else to do.
        """
        while not (lanes := [lane for lane in self._lanes if lane.waiting]):
            self._news.clear()
            self._idle += 1
            await self._news.wait()
            self._idle -= 1
        return min(lanes, key=lambda lane: (bool(shelf.in_the_way(lane)), lane.waiting[0].serial))

    async def _load(self, seat: _Seat, lane: Lane[Any, Any]) -> None:
        link, shelf, model = seat.link, seat.shelf, lane.model
        try:
            with self._observer.timing("load"):
                await link.start()
                seat.is_up = True
                if shelf.needs_measuring:
                    shelf.measure(await link.call("free_bytes") / link.sharers)
                for slot in shelf.in_the_way(lane):
                    del shelf.held[slot]
                    self._note_turns(link)
                weights = await link.deliver(model.weights)
                await link.call("load", lane.slot, model.spec, weights, set(shelf.held))
            shelf.use(lane)
            seat.confirmed.add(lane.slot)
        except WorkerDiedError as death:
            self._bury(seat)
            _blame(seat, lane.slot, f"as it loads {model.spec.name} ({death})")
            self._observer.warn(f"The worker on {link.name} died ({death}). The run goes on.")

    def _note_turns(self, link: Link) -> None:
        if not self.takes_turns:
            self._observer.warn(f"The models do not all fit on {link.name} at once, so they take turns.")
        self.takes_turns = True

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
            seat.proven.add(lane.slot)
            del seat.faults[lane.slot]
            for message in self._retirements.pop(lane, ()):
                self._observer.warn(message)
            # A task of its own, so that the device has its next batch before the disk gets this one.
            self._tasks.create_task(_finish(lane, batch, results))

    async def _recover(self, seat: _Seat, lane: Lane[Any, Any], batch: list[Ticket[Any]], cause: str) -> None:
        """Either the device is at fault or the batch is. Letting another device try the batch shows which."""
        self._observer.warn(f"The worker on {seat.link.name} died ({cause}). Its batch is made again.")
        was_proven = lane.slot in seat.proven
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
                    _blame(seat, lane.slot, f"on work that the others can do ({cause})")
                return
            await asyncio.sleep(BENCH_CHECK_S)

    def _bury(self, seat: _Seat) -> None:
        seat.link.stop()
        seat.is_up = False
        seat.proven.clear()
        seat.shelf.held.clear()
        # A whole machine may be gone. Loading what is loaded costs nothing, and finds the dead with no batch.
        for each in self._seats:
            each.confirmed.clear()

    def _put_back(self, lane: Lane[Any, Any], batch: Sequence[Ticket[Any]]) -> None:
        lane.waiting.extendleft(reversed(batch))
        self._news.set()

    def _any_up(self) -> bool:
        return any(seat.is_up for seat in self._seats)


def _blame(seat: _Seat, slot: str, occasion: str) -> None:
    seat.faults[slot] += 1
    if seat.faults[slot] >= LIVES:
        raise ModelError(
            f"The worker on {seat.link.name} keeps dying {occasion}. "
            "Finished takes are kept: free some memory, or choose another --device."
        )


async def _finish(lane: Lane[Any, Any], batch: Sequence[Ticket[Any]], results: Sequence[Any]) -> None:
    lane.finish(batch, results)
