"""What passes between the coordinator and a worker. None of it names a file, but for a model's weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from besttake.audio.edit import join
from besttake.audio.encode import from_bytes, to_bytes
from besttake.audio.sound import Audio
from besttake.models.budget import Budget
from besttake.models.weights import Spec, Weights
from besttake.takes import Flag

UNSENT = Audio(np.zeros(0, np.float32), 1)
"""In a request, in place of a reference's audio. That is large, so only a worker that lacks it is sent it."""


class Stage(StrEnum):
    """The values are in `run.json`, and the last is in keys."""

    SYNTHESISE = "speak"
    EMBED = "compare"
    TRANSCRIBE = "hear"
    WATERMARK = "mark"


@dataclass(frozen=True)
class ModelToLoad:
    spec: Spec[Any]
    weights: Sequence[Weights]
    budget: Budget
    """Its memory is for the worker to measure."""


@dataclass(frozen=True)
class MemoryPlan:
    """How much of the free memory the models' caches get."""

    headroom_bytes: int
    """Left for the work at hand, and for models that are yet to be loaded."""
    sharers: int
    cache_share: float


@dataclass(frozen=True)
class Capacity:
    """What a loaded model works on at once."""

    slots: int
    is_rolling: bool


@dataclass(frozen=True)
class Batch:
    stage: Stage
    model_id: str
    items: Mapping[str, Any]
    """By ticket: requests for an engine, clips for a judge, and takes as FLAC for the watermark."""
    language: str | None = None
    """For a recogniser."""
    speaker_judge: str | None = None
    """The id of the model that is to embed an engine's takes."""
    references: Mapping[str, Audio] = field(default_factory=dict)


@dataclass
class Report:
    """What a worker has done since its last report."""

    results: dict[str, Any] = field(default_factory=dict)
    """By ticket."""
    seconds: dict[str, float] = field(default_factory=dict)
    """The device's, by stage."""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class MadeTake:
    flag: Flag | None
    flac: bytes | None = None
    """Tidied, and absent if the take is broken."""
    seconds: float | None = None
    error: str = ""
    embedding: bytes | None = None
    raw_seconds: float = 0.0
    """As the engine gave it, untrimmed, whether it is broken or not."""

    @classmethod
    def of(cls, audio: Audio, flag: Flag | None = None) -> "MadeTake":
        return cls(flag, to_bytes(audio, "FLAC"), audio.seconds)


@dataclass(frozen=True)
class StoredClip:
    """Takes as the store holds them. Whoever wants the sound does the decoding."""

    flacs: Sequence[bytes]
    pauses_s: Sequence[float]

    def decode(self) -> Audio:
        """Just what the judges hear, and what is written."""
        return join([from_bytes(flac) for flac in self.flacs], self.pauses_s)
