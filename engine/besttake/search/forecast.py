"""How like the voice a take from each origin is expected to be, given the takes so far.

Slices that sound alike make takes that turn out alike, so a take says something of slices never tried. This
is a Gaussian process over the slices' speaker embeddings. A take's similarity is its sentence's own level,
plus what its engine and slice add to any sentence, plus what they add to that one.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from besttake.takes import Origin

Numbers = NDArray[np.float64]
Tried = Mapping[Origin, float | None]
"""The similarities of one sentence's takes. A broken take has `None`."""

# In variances of one engine's takes of one sentence: what goes with the slice's embedding, what else goes
# with the slice, and what goes with the engine.
ON_ANY_SENTENCE = (0.25, 0.05, 9.0)
ON_ONE_SENTENCE = (0.35, 0.35, 0.5)
ACROSS_ENGINES = 0.5
"""The correlation between what one slice does for two engines."""
OPTIMISM = 2.0
"""An origin is tried for its forecast plus this many of that forecast's standard deviations."""
BROKEN_COST = 2.0
SUSPECT_COST = 100.0
_ANY_LEVEL = 100.0  # The variance of a sentence's own level, of which nothing is known.
_USUAL_UNIT = 0.02


@dataclass(frozen=True, eq=False)
class Forecast:
    """Its unit is the standard deviation of one sentence's takes, so it suits any engine and judge."""

    origins: Sequence[Origin]
    """Ties go to the earlier."""
    suspects: Collection[str]
    """These slices come last. They would otherwise be tried first, for being unlike the others."""
    mean: Numbers
    covariance: Numbers
    """Of what the origins add to any sentence."""
    sentence_covariance: Numbers
    unit: float | None = None
    """In similarity. The first sentence of an audition sets it."""
    costs: Mapping[str, float] = field(default_factory=dict)
    """For each engine that has auditioned, what its other faults are worth in similarity."""

    @classmethod
    def before_any_take(
        cls,
        embeddings: Mapping[str, NDArray[np.float32]],
        engines: Sequence[str],
        suspects: Collection[str] = (),
    ) -> "Forecast":
        is_sound = np.array([key not in suspects for key in embeddings])
        offsets = np.array(list(embeddings.values()), float)
        offsets = (offsets - offsets[is_sound].mean(axis=0)) * is_sound[:, None]
        kinship = offsets @ offsets.T / max(np.square(offsets[is_sound]).sum(axis=1).mean(), 1e-12)
        is_same = np.eye(len(engines))
        on_any, on_one = (
            np.kron(is_same + ACROSS_ENGINES * (1 - is_same), akin * kinship + alone * np.eye(len(kinship)))
            + np.kron(is_same - 1 / len(engines), np.full_like(kinship, by_engine))
            for akin, alone, by_engine in (ON_ANY_SENTENCE, ON_ONE_SENTENCE)
        )
        origins = [Origin(engine, key) for engine in engines for key in embeddings]
        return cls(origins, suspects, np.tile(-SUSPECT_COST * ~is_sound, len(engines)), on_any, on_one)

    def among(self, engines: Collection[str]) -> "Forecast":
        kept = [index for index, origin in enumerate(self.origins) if origin.engine in engines]
        if len(kept) == len(self.origins):
            return self
        return replace(
            self,
            origins=[self.origins[index] for index in kept],
            mean=self.mean[kept],
            covariance=self.covariance[np.ix_(kept, kept)],
            sentence_covariance=self.sentence_covariance[np.ix_(kept, kept)],
        )

    def pick(self, count: int, tried: Tried) -> list[Origin]:
        """Up to `count` more origins for a sentence.

        The first pick of all is simply the best forecast, as is the first of an engine that has yet to speak.
        """
        mean, covariance = self._given(tried, self.covariance + self.sentence_covariance)
        mean = mean - self._handicaps(tried)
        engines = np.array([origin.engine for origin in self.origins])
        is_free = np.array([origin not in tried for origin in self.origins])
        is_unknown = ~np.isin(engines, [*self.costs, *(origin.engine for origin in tried)])
        picks: list[Origin] = []
        for _ in range(min(count, is_free.sum())):
            is_first = is_unknown.any() or not (tried or picks)
            hope = mean + (0 if is_first else OPTIMISM * np.sqrt(covariance.diagonal().clip(0)))
            index = int(np.where(is_unknown if is_unknown.any() else is_free, hope, -np.inf).argmax())
            picks.append(self.origins[index])
            is_free[index] = False
            is_unknown &= engines != engines[index]
            # Whatever this take shows, it will leave less to be learnt from the origins that are like it.
            covariance = covariance - np.outer(
                covariance[index], covariance[index] / covariance[index, index]
            )
        return picks

    def ranked(self) -> list[Origin]:
        """The best forecast first."""
        return [self.origins[index] for index in np.argsort(self._handicaps({}) - self.mean, kind="stable")]

    def after(self, tried: Tried, costs: Mapping[str, float]) -> "Forecast":
        """The forecast for other sentences, once these takes of one are known."""
        mean, covariance = self._given(tried, self.covariance)
        mean = mean - BROKEN_COST * np.array([tried.get(origin, 0) is None for origin in self.origins])
        return replace(self, mean=mean, covariance=covariance, unit=self._unit(tried), costs=costs)

    def _given(self, tried: Tried, covariance: Numbers) -> tuple[Numbers, Numbers]:
        """`covariance` is of whatever is to be forecast, both with itself and with the takes."""
        found = self._evidence(tried)
        if not found or not (unit := self._unit(tried)):
            return self.mean, covariance
        seen = list(found)
        surprises = np.array(list(found.values())) / unit - self.mean[seen]
        among_seen = (self.covariance + self.sentence_covariance)[np.ix_(seen, seen)] + _ANY_LEVEL
        gain = np.linalg.solve(among_seen, covariance[seen]).T
        return self.mean + gain @ (surprises - surprises.mean()), covariance - gain @ covariance[seen]

    def _handicaps(self, tried: Tried) -> Numbers:
        """Against the best engine, so a lone one has none."""
        broken: dict[str, list[bool]] = {origin.engine: [] for origin in self.origins}
        for origin, similarity in tried.items():
            broken[origin.engine].append(similarity is None)
        costs = {engine: self.costs.get(engine, 0) + breakage_cost(each) for engine, each in broken.items()}
        handicaps = np.array([costs[origin.engine] for origin in self.origins]) - min(costs.values())
        return handicaps / (self.unit or _USUAL_UNIT)

    def _unit(self, tried: Tried) -> float | None:
        """The spread within engines or, where each has made one take, between them."""
        if self.unit:
            return self.unit
        by_engine = defaultdict(list)
        for index, similarity in self._evidence(tried).items():
            by_engine[self.origins[index].engine].append(similarity)
        groups = [np.array(each) for each in by_engine.values()]
        if freedom := sum(len(group) - 1 for group in groups):
            return float(np.sqrt(sum(len(group) * group.var() for group in groups) / freedom))
        return float(np.std(groups, ddof=1)) if len(groups) > 1 else None

    def _evidence(self, tried: Tried) -> dict[int, float]:
        """By the origin's index. A suspect's take says nothing of the sound slices."""
        return {
            index: similarity
            for index, origin in enumerate(self.origins)
            if (similarity := tried.get(origin)) is not None and origin.slice_key not in self.suspects
        }


def breakage_cost(are_broken: Sequence[bool]) -> float:
    """In similarity. A rare broken take is only a take wasted, and an engine that breaks them all is out."""
    return fmean(are_broken) ** 2 if are_broken else 0.0
