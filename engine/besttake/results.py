"""What a run reports. The fields of the row records are the columns of the CSVs, in order."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from besttake.text.rates import ErrorCounts


@dataclass(frozen=True)
class TakeRow:
    language: str
    voice: str
    line: int
    chunk: int
    engine: str
    slice_start_s: float
    seed: int
    similarity: float | None
    cer: float | None
    score: float | None
    kept: int
    flags: str


@dataclass(frozen=True)
class LineRow:
    language: str
    voice: str
    line: int
    file: str
    text: str
    heard: str
    cer: float
    wer: float
    similarity: float
    similarity_heldout: float | None
    score: float
    first_score: float
    engine: str
    slice_start_s: float
    takes: int
    seconds: float
    flags: str
    first_similarity: float | None
    first_similarity_heldout: float | None
    first_cer: float | None


@dataclass(frozen=True)
class VoiceRow:
    language: str
    voice: str
    files: int
    flagged: int
    cer: float | None
    wer: float | None
    similarity: float | None
    similarity_heldout: float | None
    score: float | None
    first_cer: float | None
    first_similarity: float | None
    first_similarity_heldout: float | None
    first_score: float | None
    takes: int
    seconds: float


@dataclass(frozen=True)
class FlaggedLine:
    language: str
    voice: str
    line: int
    flags: str
    written: bool


@dataclass(frozen=True)
class LineResult:
    """All that is reported of one line in one voice. Without a usable take it has no `row`."""

    language: str
    voice: str
    takes: Sequence[TakeRow]
    flagged: FlaggedLine | None
    row: LineRow | None = None
    errors: ErrorCounts | None = None
    first_errors: ErrorCounts | None = None


@dataclass(frozen=True)
class Summary:
    voices: Sequence[VoiceRow]
    flagged: Sequence[FlaggedLine]
    takes_made: int
    takes_reused: int
    transcripts_made: int
    seconds: float

    @property
    def files(self) -> int:
        return sum(voice.files for voice in self.voices)

    @property
    def missing(self) -> int:
        return sum(not line.written for line in self.flagged)

    def counts(self) -> dict[str, int]:
        return {
            "files": self.files,
            "flagged": len(self.flagged),
            "missing": self.missing,
            "takes_made": self.takes_made,
            "takes_reused": self.takes_reused,
            "transcripts_made": self.transcripts_made,
        }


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
