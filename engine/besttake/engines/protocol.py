"""What every engine looks like to the rest of besttake.

An engine comes in two halves. Its spec is a small frozen record that can be checked, hashed into keys and
sent to a worker; importing it loads no torch. The engine itself holds the weights, and exists only where
and when a take has to be made.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from besttake.audio.sound import Audio
from besttake.models.budget import Cached
from besttake.models.weights import Spec, Weights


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
    """For an engine whose languages share one loaded model. The others have theirs in the spec."""


class BatchEngine(Protocol):
    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        """One take per request, in order, as they are ready. No take depends on what else is in its batch.

        `None` stands for a take that never came to an end.
        """


@runtime_checkable
class RollingEngine(Cached, Protocol):
    """Requests go in as slots come free, and takes come out as they end, in any order."""

    def add(self, requests: Mapping[str, Request]) -> None:
        """By key. They wait for a slot in the order in which they come."""

    def step(self) -> Mapping[str, Audio | Exception | None]:
        """Work for a fraction of a second, and return the takes that have ended, if any have.

        No take depends on its slot or its neighbours. `None` stands for one that never came to an end, and an
        exception for a request that the engine could not begin.
        """


Engine = BatchEngine | RollingEngine


class EngineSpec(Spec[Engine], Protocol):
    """An engine set up for one language."""

    @property
    def rate(self) -> int:
        """Of its takes, in samples a second."""

    @property
    def requirements(self) -> Path | None:
        """The pinned packages of its own environment, if it cannot run in besttake's."""

    @property
    def needs_transcript(self) -> bool: ...

    @property
    def needs_voice(self) -> bool: ...

    @property
    def max_chunk_s(self) -> float:
        """The longest chunk that it speaks well, as `spoken_seconds` reckons."""

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        """JSON values for everything, weights aside, that changes a take. Holds no paths.

        A default that comes from the checkpoint is filled in, if `weights` are given.
        """

    def batch_size(self, device: str) -> int:
        """The most requests that it works on at once: its batch, or its slots."""

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        """The characters of `spoken` that the engine cannot say, each once."""
