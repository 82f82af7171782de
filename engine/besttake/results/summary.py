"""Sum the lines' results by voice and by engine, as they come."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from besttake.metrics.error_rates import ErrorCounts
from besttake.results.rows import EngineRow, LineResult, VoiceRow

_AVERAGED = (
    "similarity",
    "similarity_heldout",
    "score",
    "first_similarity",
    "first_similarity_heldout",
    "first_score",
)


@dataclass
class VoiceTotals:
    """Error rates are over all the voice's text, as in the papers. The other figures are means over lines."""

    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: Counter[str] = field(default_factory=Counter)
    errors: dict[str, ErrorCounts] = field(default_factory=dict)

    def add(self, result: LineResult) -> None:
        self.counts.update(takes=len(result.takes), flagged=bool(result.flagged))
        for column in (*_AVERAGED, "seconds") if result.row else ():
            if (value := getattr(result.row, column)) is not None:
                self.sums[column] += value
                self.counts[column] += 1
        for name, errors in (("kept", result.errors), ("first", result.first_errors)):
            if errors:
                self.errors[name] = self.errors[name] + errors if name in self.errors else errors

    def row(self, language: str, voice: str) -> VoiceRow:
        kept, first = self.errors.get("kept"), self.errors.get("first")
        return VoiceRow(
            language=language,
            voice=voice,
            files=self.counts["seconds"],
            flagged=int(self.counts["flagged"]),
            cer=kept.cer if kept else None,
            wer=kept.wer if kept else None,
            first_cer=first.cer if first else None,
            takes=self.counts["takes"],
            seconds=self.sums["seconds"],
            **{
                name: self.sums[name] / self.counts[name] if self.counts[name] else None for name in _AVERAGED
            },
        )


class EngineTotals:
    def __init__(self, engines: Mapping[str, Iterable[str]]) -> None:
        """`engines` are by language. One that never gets a line still gets its row."""
        self._takes = Counter({(language, name): 0 for language, names in engines.items() for name in names})
        self._wins: dict[str, Counter[str | None]] = defaultdict(Counter)

    def add(self, result: LineResult) -> None:
        self._takes.update((take.language, take.engine) for take in result.takes if take.engine)
        if result.row:
            self._wins[result.language][result.row.engine] += 1

    def rows(self) -> list[EngineRow]:
        rows = []
        for (language, engine), takes in self._takes.items():
            wins, files = self._wins[language][engine], self._wins[language].total()
            rows.append(EngineRow(language, engine, takes, wins, wins / files if files else None))
        return rows
