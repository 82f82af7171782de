"""What every engine looks like to the rest of besttake.

An engine comes in two halves. Its spec is a small frozen record that can be checked, hashed into keys and
sent to a worker; importing it loads no torch. The engine itself holds the weights, and exists only where
and when a take has to be made.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from besttake.audio.sound import Audio
from besttake.weights import Spec, Weights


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


class Engine(Protocol):
    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        """One take per request, in order, as they are ready. No take depends on what else is in its batch.

        `None` stands for a take that never came to an end.
        """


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

    @property
    def settings(self) -> Mapping[str, object]:
        """JSON values for everything, weights aside, that changes a take. Holds no paths."""

    def batch_size(self, device: str) -> int:
        """How many requests to hand to `speak` at once, and so the most that a kill can lose."""

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        """The characters of `spoken` that the engine cannot say, each once."""
