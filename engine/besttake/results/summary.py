"""A run's summary, and the totals by voice and by engine that go into it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from besttake.metrics.error_rates import ErrorCounts
from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.rows import AuditRow, ChapterRow, EngineRow, VoiceRow

_AVERAGED = (
    "similarity",
    "similarity_heldout",
    "score",
    "first_similarity",
    "first_similarity_heldout",
    "first_score",
    "quality",
    "first_quality",
    "prosody",
)


@dataclass(frozen=True)
class Summary:
    """What `besttake.render` returns."""

    out: Path
    paths: Sequence[str]
    """The audio files and a book's subtitles, relative to `out`."""
    chapters: Sequence[ChapterRow]
    voices: Sequence[VoiceRow]
    engines: Sequence[EngineRow]
    flagged: Sequence[FlaggedLine]
    takes_made: int
    takes_reused: int
    transcripts_made: int
    seconds: float
    audit: Sequence[AuditRow] = ()
    missing_rows: int = 0
    """The rows of a stream that were bad, or were not reached."""

    @property
    def files(self) -> int:
        return len(self.paths)

    @property
    def missing(self) -> int:
        return self.missing_rows + sum(not line.written for line in self.flagged)

    def counts(self) -> dict[str, int]:
        return {
            "files": self.files,
            "flagged": len(self.flagged),
            "missing": self.missing,
            "takes_made": self.takes_made,
            "takes_reused": self.takes_reused,
            "transcripts_made": self.transcripts_made,
        }


@dataclass
class VoiceTotals:
    """Error rates are over all the voice's text, where lines have counts. The rest are means over lines."""

    sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    counts: Counter[str] = field(default_factory=Counter)
    errors: dict[str, ErrorCounts] = field(default_factory=dict)

    def add(self, line: LineRows) -> None:
        self.counts.update(takes=len(line.takes), flagged=bool(line.flagged))
        for column in (*_AVERAGED, "seconds", "cer", "wer") if line.row else ():
            if (value := getattr(line.row, column)) is not None:
                self.sums[column] += value
                self.counts[column] += 1
        for name, errors in (("kept", line.errors), ("first", line.first_errors)):
            if errors:
                self.errors[name] = self.errors[name] + errors if name in self.errors else errors

    def row(self, language: str, voice: str) -> VoiceRow:
        kept, first = self.errors.get("kept"), self.errors.get("first")
        return VoiceRow(
            language=language,
            voice=voice,
            files=self.counts["seconds"],
            flagged=int(self.counts["flagged"]),
            cer=kept.cer if kept else self._mean("cer"),
            wer=kept.wer if kept else self._mean("wer"),
            first_cer=first.cer if first else None,
            takes=self.counts["takes"],
            seconds=self.sums["seconds"],
            **{name: self._mean(name) for name in _AVERAGED},
        )

    def _mean(self, name: str) -> float | None:
        return self.sums[name] / self.counts[name] if self.counts[name] else None


class EngineTotals:
    def __init__(self, engines: Mapping[str, Iterable[str]]) -> None:
        """`engines` are by language. One that never gets a line still gets its row."""
        self._takes = Counter({(language, name): 0 for language, names in engines.items() for name in names})
        self._wins: dict[str, Counter[str | None]] = defaultdict(Counter)

    def add(self, line: LineRows) -> None:
        self._takes.update((take.language, take.engine) for take in line.takes if take.engine)
        if line.row:
            self._wins[line.language][line.row.engine] += 1

    def rows(self) -> list[EngineRow]:
        rows = []
        for (language, engine), takes in self._takes.items():
            wins, files = self._wins[language][engine], self._wins[language].total()
            rows.append(EngineRow(language, engine, takes, wins, wins / files if files else None))
        return rows
