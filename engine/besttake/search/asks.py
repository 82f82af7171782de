"""How a search talks to the run.

A search is a generator. It yields an ask, is sent one answer per item, and in the end returns its result.
It sees nothing but the answers to its own asks, so neither the store's history nor the order in which
takes are made can change a winner, and resuming a job is only replaying it.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from besttake.takes import Order, Take


@dataclass(frozen=True)
class Clip:
    """Takes joined as they would be written, with the pauses between them."""

    takes: tuple[Take, ...]
    pauses_s: tuple[float, ...] = ()


@dataclass(frozen=True)
class Speak:
    """Answered with a `Take` each."""

    items: Sequence[Order]


@dataclass(frozen=True)
class Compare:
    """Answered with each clip's similarity to the voice."""

    items: Sequence[Clip]


@dataclass(frozen=True)
class Hear:
    """Answered with each take's transcript."""

    items: Sequence[Take]


Ask = Speak | Compare | Hear
Result = TypeVar("Result")
Search = Generator[Ask, list[Any], Result]


def run_together(searches: Sequence[Search[Result]], answer: Callable[[Ask], Sequence[Any]]) -> list[Result]:
    """Run searches side by side, pooling their asks of one kind so that the models get full batches."""
    asks: dict[int, Ask] = {}
    results: dict[int, Result] = {}

    def advance(index: int, answers: Any) -> None:
        try:
            asks[index] = searches[index].send(answers)
        except StopIteration as stop:
            results[index] = stop.value

    for index in range(len(searches)):
        advance(index, None)
    while asks:
        for kind in (Speak, Compare, Hear):
            pooled = {index: asks.pop(index) for index in list(asks) if isinstance(asks[index], kind)}
            items: list[Any] = [item for ask in pooled.values() for item in ask.items]
            answers = iter(answer(kind(items)) if items else ())
            for index, ask in pooled.items():
                advance(index, list(islice(answers, len(ask.items))))
    return [results[index] for index in range(len(searches))]
