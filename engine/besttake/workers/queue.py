"""A queue of work that can share a batch: one stage, with one model."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import Any, ClassVar, Generic, TypeVar

from besttake.audio.sound import Audio
from besttake.keys import content_key
from besttake.models.weights import Model
from besttake.workers.protocol import Batch, Stage

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_ATTEMPTS = 3
"""How many workers may die on one item. Its last try is made alone, so that no other fails with it."""

on_wait: ContextVar[Callable[[asyncio.Future[None]], None]] = ContextVar("on_wait", default=lambda done: None)
"""Called when the present task puts an item in a queue that `can_wait`, with the item's future."""

_serials = count()


@dataclass(eq=False)
class Ticket(Generic[Item]):
    """One item in a queue, from when it is asked for until its result is stored."""

    queue: "RequestQueue[Item, Any]"
    key: str
    item: Item
    done: asyncio.Future[None]
    serial: int = field(default_factory=_serials.__next__)
    queued_at: float = field(default_factory=time.monotonic)
    deaths: int = 0
    max_batch: int = 1
    """Once it is suspect, the largest batch that it may be in."""

    @property
    def is_suspect(self) -> bool:
        return self.deaths >= MAX_ATTEMPTS - 1


class RequestQueue(ABC, Generic[Item, Result]):
    stage: ClassVar[Stage]
    can_wait = False
    """Whether a batch that is not full is held back while more work is coming."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.model_id = content_key(self.stage, model.spec.name, model.key)
        self.waiting: deque[Ticket[Item]] = deque()
        self.unfinished: dict[str, Ticket[Item]] = {}
        """Those that are waiting, and those that a worker has."""
        self.asked = 0
        """How many items it has ever had."""
        self.on_work: Callable[[], None] = lambda: None

    @abstractmethod
    def batch_size(self, device: str) -> int: ...

    @abstractmethod
    def store(self, results: Mapping[str, Result]) -> None:
        """Put results in the store."""

    @abstractmethod
    def failed_result(self, cause: str) -> Result:
        """The result of an item that kills every worker, or an error if there can be none."""

    def batch(self, items: Mapping[str, Item]) -> Batch:
        return Batch(self.stage, self.model_id, items)

    def reference(self, key: str) -> Audio:
        """The audio that a request names."""
        raise KeyError(key)

    def put(self, key: str, item: Item) -> asyncio.Future[None]:
        """Done once the result is in the store. Those who ask for one key at the same time share the work."""
        if key not in self.unfinished:
            self.on_work()
            self.asked += 1
            self.unfinished[key] = Ticket(self, key, item, asyncio.get_running_loop().create_future())
            self.waiting.append(self.unfinished[key])
        if self.can_wait:
            on_wait.get()(self.unfinished[key].done)
        return self.unfinished[key].done

    def pop_batch(self, most: int) -> list[Ticket[Item]]:
        """Suspects go only with one another."""
        first = self.waiting.popleft()
        tickets, most = [first], min(most, first.max_batch) if first.is_suspect else most
        while self.waiting and len(tickets) < most and self.waiting[0].is_suspect == first.is_suspect:
            tickets.append(self.waiting.popleft())
        return tickets

    def put_back(self, ticket: Ticket[Item]) -> None:
        self.waiting.appendleft(ticket)
        self.on_work()

    def finish(self, results: Sequence[tuple[Ticket[Item], Result]]) -> None:
        self.store({ticket.key: result for ticket, result in results})
        for ticket, _ in results:
            del self.unfinished[ticket.key]
            if not ticket.done.cancelled():
                ticket.done.set_result(None)
        self.on_work()


Queue = RequestQueue[Any, Any]
