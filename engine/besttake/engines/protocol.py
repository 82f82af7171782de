"""What a loaded engine is given, and what it returns. `spec` has what is known of it before it is loaded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from besttake.audio.sound import Audio
from besttake.models.kv_cache import HasKvCache


@dataclass(frozen=True)
class Reference:
    """Speech to imitate. Equal keys mean equal samples, so an engine may cache what it derives by key."""

    key: str
    audio: Audio
    """At the recording's own rate and level."""
    transcript: str = ""
    """In spoken form, where the spec asks for one."""


@dataclass(frozen=True)
class Request:
    """One take to make."""

    spoken: str
    seed: int
    slice: Reference
    voice: Reference | None = None
    """Up to a few minutes drawn from the whole voice, where the spec asks for it."""
    language: str = "en"
    """The spec has it too, unless the engine's languages share one loaded model."""


class BatchEngine(Protocol):
    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        """One take per request, in order, as they are ready. No take depends on what else is in its batch.

        `None` stands for a take that never came to an end.
        """


@runtime_checkable
class RollingEngine(HasKvCache, Protocol):
    """Requests go in as slots come free, and takes come out as they end, in any order."""

    def add(self, requests: Mapping[str, Request]) -> None:
        """By key. They wait for a slot in the order in which they come."""

    def step(self) -> Mapping[str, Audio | Exception | None]:
        """Work for a fraction of a second, and return the takes that have ended, if any have.

        No take depends on its slot or its neighbours. `None` stands for one that never came to an end, and an
        exception for a request that the engine could not begin.
        """


Engine = BatchEngine | RollingEngine
