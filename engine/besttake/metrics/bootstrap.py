"""Corpus-level metrics, overall and for each voice, with bootstrap confidence intervals."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
FileId = tuple[str, int]
"""A voice and a line."""
Ratio = tuple[float, float]
"""One file's numerator and denominator: errors and characters, or a cosine and 1."""


@dataclass(frozen=True)
class CorpusRow:
    language: str
    voice: str | None
    """`None` for all the voices together."""
    measure: str
    value: float
    low: float | None
    high: float | None


class CorpusMetrics:
    """Accumulates metrics that are ratios of sums: errors over characters, or cosines over files."""

    def __init__(self, language: str, seed: int) -> None:
        self._language, self._seed = language, seed
        self._sums: dict[str | None, dict[str, dict[int, NDArray[np.float64]]]] = {None: {}}
        self.by_file: dict[str, dict[FileId, Ratio]] = {}
        """By measure."""

    def add(self, voice: str, line: int, ratios: Mapping[str, tuple[float | None, float]]) -> None:
        """`ratios` has each metric's numerator and denominator for one file."""
        for measure, (part, whole) in ratios.items():
            if part is None:
                continue
            self.by_file.setdefault(measure, {})[voice, line] = part, whole
            for group in (None, voice):
                by_line = self._sums.setdefault(group, {}).setdefault(
                    measure, defaultdict(lambda: np.zeros(2))
                )
                by_line[line] += (part, whole)

    def rows(self) -> Iterator[CorpusRow]:
        for voice, measures in self._sums.items():
            for measure, by_line in measures.items():
                yield CorpusRow(
                    self._language, voice, measure, *self._estimate(*np.array([*by_line.values()]).T)
                )

    def _estimate(
        self, parts: NDArray[np.float64], wholes: NDArray[np.float64]
    ) -> tuple[float, float | None, float | None]:
        """The value and its 95% interval.

        Lines are resampled, each with all its voices: a line that is hard in one is hard in all.
        """
        from scipy import stats  # Slow to import, and a dry run has no use for it.

        value = float(_ratio(parts, wholes))
        if len(parts) < 2:
            return value, None, None
        low, high = stats.bootstrap(
            (parts, wholes),
            _ratio,
            paired=True,
            n_resamples=RESAMPLES,
            batch=100,
            method="percentile",
            random_state=np.random.default_rng(abs(self._seed)),
        ).confidence_interval
        return value, float(low), float(high)


def _ratio(parts: NDArray[np.float64], wholes: NDArray[np.float64], axis: int = -1) -> NDArray[np.float64]:
    return parts.sum(axis) / np.maximum(wholes.sum(axis), 1)
