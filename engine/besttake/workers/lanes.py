"""A queue of work that can share a batch: one stage, with one model."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from besttake.keys import content_key
from besttake.weights import Model
from besttake.workers.link import Link

Item = TypeVar("Item")
Result = TypeVar("Result")

LIVES = 3
"""How many workers may die on one item. Its last try is made alone, so that no other shares the blame."""


@dataclass(eq=False)
class Ticket(Generic[Item]):
    key: str
    item: Item
    serial: int
    done: asyncio.Future[None]
    deaths: int = 0


class Lane(ABC, Generic[Item, Result]):
    stage: ClassVar[str]

    def __init__(self, model: Model) -> None:
        self.model = model
        self.slot = content_key(self.stage, model.spec.name, model.key)
        """The model's name on a worker."""
        self.waiting: deque[Ticket[Item]] = deque()
        self.unfinished: dict[str, Ticket[Item]] = {}
        """Those that are waiting, and those that a worker has."""

    @abstractmethod
    def batch_size(self, device: str) -> int: ...

    @abstractmethod
    async def send(self, link: Link, items: Sequence[Item]) -> Sequence[Result]: ...

    @abstractmethod
    def keep(self, results: Mapping[str, Result]) -> None:
        """Put a batch's results in the store."""

    @abstractmethod
    def give_up(self, cause: str) -> Result:
        """The result of an item that kills every worker, or an error if there can be none."""

    def next_batch(self, size: int) -> list[Ticket[Item]]:
        batch = [self.waiting.popleft()]
        while self.waiting and len(batch) < size and max(batch[0].deaths, self.waiting[0].deaths) < LIVES - 1:
            batch.append(self.waiting.popleft())
        return batch

    def finish(self, batch: Sequence[Ticket[Item]], results: Sequence[Result]) -> None:
        self.keep({ticket.key: result for ticket, result in zip(batch, results, strict=True)})
        for ticket in batch:
            del self.unfinished[ticket.key]
            if not ticket.done.cancelled():
                ticket.done.set_result(None)
