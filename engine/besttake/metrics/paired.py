"""Whether two systems differ, by a paired bootstrap over lines and voices.

Files are not independent: a line that is hard in one voice is hard in all, and a system may suit some voices.
So lines, voices and single files are each resampled, and the three variances are combined as in two-way
cluster-robust inference (Cameron, Gelbach and Miller, 2011). A task has few voices, for which percentiles of
the resamples would be too narrow, so the interval is Student's. docs/scoring.md has its false-alarm rate.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from besttake.metrics.bootstrap import RESAMPLES, FileId, Ratio

SIGNIFICANT = 0.05
LEAST_FREEDOM = 3
"""With the one degree of two voices, no difference would ever show."""
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
    """With its 95% interval and two-sided p-value, of which a single file has none."""

    mean: float
    low: float | None
    high: float | None
    p: float | None

    @property
    def is_significant(self) -> bool:
        return self.p is not None and self.p < SIGNIFICANT


def paired_difference(
    system: Mapping[FileId, Ratio], baseline: Mapping[FileId, Ratio], seed: int = 0
) -> Difference | None:
    """The system's ratio of sums less the baseline's, over the files that both have."""
    from scipy import stats  # Slow to import, and a dry run has no use for it.

    if not (files := sorted(system.keys() & baseline.keys())):
        return None
    table = np.array([(*system[file], *baseline[file]) for file in files], float)
    mean = float(_difference(table.sum(0)))
    if len(files) < 2:
        return Difference(mean, None, None, None)
    voices, lines = zip(*files, strict=True)
    by_voice, by_line, by_file = (_variance(table, groups, seed) for groups in (voices, lines, files))
    # Resampling either lines or voices takes in the files' own noise, which must count once.
    terms = [each for each in (by_voice, by_line) if each[0] > by_file[0]]
    variance = by_file[0] + sum(each - by_file[0] for each, _ in terms)
    if variance < _ROUNDING**2:
        return Difference(mean, mean, mean, float(abs(mean) < _ROUNDING))
    # Satterthwaite's degrees of freedom. A few voices may agree by chance, so none counts as having no noise.
    counted = [(max(each, by_file[0]), count) for each, count in (by_voice, by_line) if count]
    freedom = variance**2 / sum(each**2 / count for each, count in counted)
    freedom = max(freedom, min(count for _, count in counted), min(LEAST_FREEDOM, by_file[1]))
    spread = stats.t(freedom, scale=np.sqrt(variance))
    margin = float(spread.isf(SIGNIFICANT / 2))
    return Difference(mean, mean - margin, mean + margin, float(2 * spread.sf(abs(mean))))


def _variance(table: NDArray[np.float64], groups: Sequence[Hashable], seed: int) -> tuple[float, int]:
    """Of the difference, when whole groups of rows are resampled, and its degrees of freedom."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    if (count := len(numbers)) < 2:
        return 0.0, 0
    sums = np.zeros((count, table.shape[1]))
    np.add.at(sums, [numbers[group] for group in groups], table)
    rng, batch = np.random.default_rng(abs(seed)), 100
    draws = (rng.multinomial(count, np.full(count, 1 / count), batch) for _ in range(RESAMPLES // batch))
    resampled = np.concatenate([_difference((each @ sums).T) for each in draws])
    return float(resampled.var()) * count / (count - 1), count - 1


def _difference(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    return sums[0] / np.maximum(sums[1], 1) - sums[2] / np.maximum(sums[3], 1)
