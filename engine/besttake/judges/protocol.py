"""What the two kinds of judge look like. As with engines, a light spec stands in until one is needed."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from besttake.audio.sound import Audio
from besttake.models.weights import Spec

Embedding = NDArray[np.float32]
"""Of unit length, so that a dot product is a cosine."""


class SpeakerJudge(Protocol):
    def embed(self, clips: Sequence[Audio]) -> list[Embedding]:
        """One embedding per clip, of any rate and length, whatever else is in the batch."""


class Recogniser(Protocol):
    def transcribe(self, clips: Sequence[Audio], language: str | None) -> list[str]:
        """What each clip says. `None` leaves the language to be detected, as a slice's must be."""


Judge = TypeVar("Judge", covariant=True)


class JudgeSpec(Spec[Judge], Protocol[Judge]):
    @property
    def rate(self) -> int | None:
        """A worker brings clips to this rate off the device's thread. With `None`, the judge resamples."""

    def batch_size(self, device: str) -> int:
        """The most clips that it works on at once."""
