"""The three kinds of judge, and the bases of their entries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besttake.audio.sound import Audio
from besttake.errors import InputError
from besttake.models.weights import Files, Spec, Weights, check_source

Embedding = NDArray[np.float32]
"""Of unit length, so that a dot product is a cosine."""


RATE = 16_000
"""The sample rate that most judges were trained at."""
UNIT_TOLERANCE = 0.01
"""Enough for an embedding that was scaled in half precision."""


def unit_length(vector: ArrayLike) -> Embedding:
    """One that has it already keeps its bits. One that is not finite becomes zero, and so matches nothing."""
    embedding = np.asarray(vector, np.float32).ravel()
    length = np.linalg.norm(embedding)
    if not np.isfinite(length):
        return np.zeros_like(embedding)
    return embedding / length if length and abs(length - 1) >= UNIT_TOLERANCE else embedding


class SpeakerJudge(Protocol):
    def embed(self, clips: Sequence[Audio]) -> list[Embedding]:
        """One embedding per clip, of any rate and length, whatever else is in the batch."""


class Recogniser(Protocol):
    def transcribe(self, clips: Sequence[Audio], language: str | None) -> list[str]:
        """What each clip says. `None` leaves the language to be detected, as a slice's must be."""


class QualityJudge(Protocol):
    def predict_mos(self, clips: Sequence[Audio]) -> list[float]:
        """Each clip's mean opinion score, from 1 (bad) to 5 (excellent), whatever else is in the batch."""


Judge = TypeVar("Judge", covariant=True)


@dataclass(frozen=True)
class JudgeSpec(Spec[Judge]):
    model: str = ""
    """A hub name or a folder. It is empty for a judge that has no weights."""
    language: str = field(default="", compare=False)
    """A recogniser's. It is only checked, so that all languages share one loaded model."""

    rate: ClassVar[int | None] = None
    """A worker resamples clips to this rate, off the device's thread. With `None`, they come as they are."""
    is_keyed_by_name: ClassVar[bool] = True
    """Otherwise by its weights alone, so that however those are named, its stored verdicts are found."""

    @classmethod
    def configure(cls, name: str, model: str = "", language: str = "") -> Self:
        """The checked spec, or an `InputError` that says why there can be none."""
        source = cls.choose_source(name, model)
        if model:
            check_source(model)
        if language and cls.languages and language not in cls.languages:
            raise InputError(f"{name} does not know the language {language!r}. Name a Whisper with --asr.")
        return cls(name, source, language)

    @property
    def files(self) -> Sequence[Files]:
        return [self.files_at(self.model)] if self.model else []

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        return {"name": self.name} if self.is_keyed_by_name else {}

    def batch_size(self, device: str) -> int:
        """The most clips that it works on at once."""
        return 1


class SpeakerJudgeSpec(JudgeSpec[SpeakerJudge]):
    """The entry of a judge that `--speaker` names."""

    stranger_similarity: ClassVar[float] = -1.0
    """What another speaker can reach. `doctor` fails an engine that scores below it."""


class RecogniserSpec(JudgeSpec[Recogniser]):
    """The entry of a judge that `--asr` names."""


class QualityJudgeSpec(JudgeSpec[QualityJudge]):
    """The entry of a judge that `--quality` names."""
