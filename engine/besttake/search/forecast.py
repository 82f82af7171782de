"""How like the voice each slice's take is expected to be, given the takes so far.

Slices that sound alike make takes that turn out alike, so a take says something of slices never tried. This
is a Gaussian process over the slices' speaker embeddings. A take's similarity is its sentence's own level,
plus what its slice adds to any sentence, plus what it adds to that one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

# Shares of the variance of one sentence's takes: the part that goes with the embedding, and the rest.
ON_ANY_SENTENCE = (0.25, 0.05)
ON_ONE_SENTENCE = (0.35, 0.35)
OPTIMISM = 2.0
"""A slice is tried for its forecast plus this many of that forecast's standard deviations."""
BROKEN_COST = 2.0
SUSPECT_COST = 100.0
_ANY_LEVEL = 100.0  # The variance of a sentence's own level, of which nothing is known.


@dataclass(frozen=True, eq=False)
class Forecast:
    """Its unit is the standard deviation of one sentence's takes, so it suits any engine and judge."""

    keys: Sequence[str]
    """Ties go to the earlier."""
    suspects: Collection[str]
    """These come last. They would otherwise be tried first, for being unlike the others."""
    mean: Numbers
    covariance: Numbers
    """Of what the slices add to any sentence."""
    sentence_covariance: Numbers
    unit: float | None = None
    """In similarity. The first sentence of an audition sets it."""

    @classmethod
    def before_any_take(
        cls, embeddings: Mapping[str, NDArray[np.float32]], suspects: Collection[str] = ()
    ) -> "Forecast":
        is_sound = np.array([key not in suspects for key in embeddings])
        offsets = np.array(list(embeddings.values()), float)
        offsets = (offsets - offsets[is_sound].mean(axis=0)) * is_sound[:, None]
        kinship = offsets @ offsets.T / max(np.square(offsets[is_sound]).sum(axis=1).mean(), 1e-12)
        shares = (ON_ANY_SENTENCE, ON_ONE_SENTENCE)
        on_any, on_one = (akin * kinship + alone * np.eye(len(kinship)) for akin, alone in shares)
        return cls(list(embeddings), suspects, -SUSPECT_COST * ~is_sound, on_any, on_one)

    def pick(self, count: int, tried: Mapping[str, float | None]) -> list[str]:
        """Up to `count` more slices for a sentence, given the similarities of its takes so far.

        A broken take has `None`. The first pick of all is simply the slice with the best forecast.
        """
        mean, covariance = self._given(tried, self.covariance + self.sentence_covariance)
        is_free = np.array([key not in tried for key in self.keys])
        picks: list[str] = []
        for _ in range(min(count, is_free.sum())):
            hope = mean + (OPTIMISM * np.sqrt(covariance.diagonal().clip(0)) if tried or picks else 0)
            index = int(np.where(is_free, hope, -np.inf).argmax())
            picks.append(self.keys[index])
            is_free[index] = False
            # Whatever this take shows, it will leave less to be learnt from the slices that are like it.
            covariance = covariance - np.outer(
                covariance[index], covariance[index] / covariance[index, index]
            )
        return picks

    def after(self, tried: Mapping[str, float | None]) -> "Forecast":
        """The forecast for other sentences, once these takes of one are known."""
        mean, covariance = self._given(tried, self.covariance)
        is_broken = np.array([tried.get(key, 0) is None for key in self.keys])
        return replace(
            self, mean=mean - BROKEN_COST * is_broken, covariance=covariance, unit=self._unit(tried)
        )

    def _given(self, tried: Mapping[str, float | None], covariance: Numbers) -> tuple[Numbers, Numbers]:
        """`covariance` is of whatever is to be forecast, both with itself and with the takes."""
        found = self._evidence(tried)
        if not found or not (unit := self._unit(tried)):
            return self.mean, covariance
        seen = list(found)
        surprises = np.array(list(found.values())) / unit - self.mean[seen]
        among_seen = (self.covariance + self.sentence_covariance)[np.ix_(seen, seen)] + _ANY_LEVEL
        gain = np.linalg.solve(among_seen, covariance[seen]).T
        return self.mean + gain @ (surprises - surprises.mean()), covariance - gain @ covariance[seen]

    def _unit(self, tried: Mapping[str, float | None]) -> float | None:
        similarities = list(self._evidence(tried).values())
        return self.unit or (float(np.std(similarities, ddof=1)) if len(similarities) > 1 else None)

    def _evidence(self, tried: Mapping[str, float | None]) -> dict[int, float]:
        """By the slice's index. A suspect's take says nothing of the sound slices."""
        return {
            index: similarity
            for index, key in enumerate(self.keys)
            if (similarity := tried.get(key)) is not None and key not in self.suspects
        }
