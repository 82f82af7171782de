"""What a search asks of the run.

A search is a generator. It yields a query, is sent one answer per item, and in the end returns its result.
It sees nothing but the answers to its own queries, so neither the store's history nor the order in which
takes are made can change a winner, and resuming a job is only replaying it.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from besttake.takes import Order, Take


@dataclass(frozen=True)
class Clip:
    """Takes joined as they would be written, with the pauses between them."""

    takes: tuple[Take, ...]
    pauses_s: tuple[float, ...] = ()


@dataclass(frozen=True)
class Synthesise:
    """Answered with a `Take` each."""

    items: Sequence[Order]


@dataclass(frozen=True)
class Compare:
    """Answered with each clip's speaker similarity to the voice or, if there are any, to the `anchors`."""

    items: Sequence[Clip]
    anchors: Sequence[Take] = ()


@dataclass(frozen=True)
class Transcribe:
    """Answered with each take's transcripts, one from each recogniser."""

    items: Sequence[Take]


@dataclass(frozen=True)
class Rate:
    """Answered with each take's quality from 1 to 5, or with `None` each if there is no quality judge."""

    items: Sequence[Take]


Query = Synthesise | Compare | Transcribe | Rate
Result = TypeVar("Result")
Search = Generator[Query, list[Any], Result]
