"""What best-of-N gained, according to the judges that did not choose."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from statistics import fmean

from besttake.metrics.bootstrap import FileId, Ratio
from besttake.metrics.paired import paired_difference
from besttake.results.rows import AuditRow, JudgeRow

NOT_AUDITED = "These gains are the choosing judges' own, and may not carry over. --audit NAME checks them."
_FORMATS = {"similarity": ".3f", "quality": ".2f", "cer": ".1%"}


class AuditTotals:
    def __init__(self) -> None:
        self._rows: dict[tuple[str, str, str], dict[FileId, tuple[Ratio, Ratio]]] = defaultdict(dict)

    def add(self, rows: Iterable[JudgeRow]) -> None:
        for row in rows:
            if row.role == "audit" and row.first is not None:
                pair = (row.first * row.weight, row.weight), (row.kept * row.weight, row.weight)
                self._rows[row.language, row.judge, row.measure][row.voice, row.line] = pair

    def rows(self) -> list[AuditRow]:
        found = []
        for names, pairs in self._rows.items():
            first, kept = ({file: pair[side] for file, pair in pairs.items()} for side in (0, 1))
            if gain := paired_difference(kept, first):
                found.append(AuditRow(*names, len(pairs), _mean(first), _mean(kept), **asdict(gain)))
        return found


def describe_gain(row: AuditRow) -> str:
    """One sentence, for the terminal and the report."""
    form = _FORMATS[row.measure]
    change = f"{row.first:{form}} → {row.kept:{form}}, {row.mean:+{form}}"
    name = "CER" if row.measure == "cer" else row.measure
    start = f"{row.language}: {name} by {row.judge}, which did not choose: {change}"
    if row.low is None or row.high is None:
        return f"{start}. One line gives no interval."
    outcome = "no clear change"
    if row.low > 0 or row.high < 0:
        outcome = "a gain" if (row.mean < 0) == (row.measure == "cer") else "a loss"
    return f"{start} (95% interval {row.low:+{form}} to {row.high:+{form}}): {outcome}."


def _mean(ratios: Mapping[FileId, Ratio]) -> float:
    parts, wholes = zip(*ratios.values(), strict=True)
    return fmean(parts) / (fmean(wholes) or 1)
