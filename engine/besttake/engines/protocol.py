"""What a loaded engine is given, and what it returns. `spec` has what is known of it before it is loaded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from besttake.audio.sound import Audio
from besttake.models.budgets import ModelBudget, Reserving


@dataclass(frozen=True)
class Reference:
    """Speech to imitate. Equal keys mean equal samples, so an engine may cache what it derives by key."""

    key: str
    audio: Audio
    """At the recording's own rate and level."""
    transcript: str = ""
    """In spoken form, where the spec asks for one."""


@dataclass(frozen=True)
class LearntVoice:
    """What an engine's `learn` made of a voice. Equal keys mean that one can stand for the other."""

    key: str
    data: bytes


@dataclass(frozen=True)
class LearningRequest:
    """A voice to learn."""

    name: str
    clips: Sequence[Reference]
    """Its cleanest slices. Their transcripts are a recogniser's, and may be wrong."""
    language: str
    """Of the clips, which need not be one that the engine speaks."""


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
    learnt: LearntVoice | None = None
    """Where the spec has `learning_settings`."""
    variant: str = ""
    """One of the spec's `variants` or `cross_lingual_variants`, if it has any."""


class VoiceLearner(Protocol):
    def learn(self, request: LearningRequest, on_progress: Callable[[float], None]) -> bytes:
        """All that later requests need of the voice. `on_progress` is given the share that is done."""


class BatchEngine(Protocol):
    """An engine that makes a whole batch at once. A worker adapts it to `add` and `step`."""

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        """One take per request, in order, as they are ready. No take depends on what else is in its batch.

        `None` stands for a take that never came to an end.
        """


@runtime_checkable
class RollingEngine(Reserving, Protocol):
    """Requests go in as slots come free, and takes come out as they end, in any order."""

    def wanted_bytes(self, budget: ModelBudget) -> int:
        """What `reserve` would take of the device, if the budget has room for it all."""

    def add(self, requests: Mapping[str, Request]) -> None:
        """By key. They wait for a slot in the order in which they come."""

    def step(self) -> Mapping[str, Audio | Exception | None]:
        """Work for a fraction of a second, and return the takes that have ended, if any have.

        No take depends on its slot or its neighbours. `None` stands for one that never came to an end, and an
        exception for a request that the engine could not begin.
        """


Engine = BatchEngine | RollingEngine
