"""What a run reports. The fields of the row records are the columns of the CSVs, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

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


def summarise_voice(language: str, voice: str, results: Sequence[LineResult]) -> VoiceRow:
    """Error rates are over all the voice's text, as in the papers. The other figures are means over lines."""
    rows = [result.row for result in results if result.row]

    def mean(column: str) -> float | None:
        values = [value for row in rows if (value := getattr(row, column)) is not None]
        return fmean(values) if values else None

    def total(counts: Sequence[ErrorCounts | None]) -> ErrorCounts | None:
        known = [count for count in counts if count is not None]
        return sum(known[1:], known[0]) if known else None

    errors = total([result.errors for result in results])
    first_errors = total([result.first_errors for result in results])
    return VoiceRow(
        language=language,
        voice=voice,
        files=len(rows),
        flagged=sum(result.flagged is not None for result in results),
        cer=errors.cer if errors else None,
        wer=errors.wer if errors else None,
        similarity=mean("similarity"),
        similarity_heldout=mean("similarity_heldout"),
        score=mean("score"),
        first_cer=first_errors.cer if first_errors else None,
        first_similarity=mean("first_similarity"),
        first_similarity_heldout=mean("first_similarity_heldout"),
        first_score=mean("first_score"),
        takes=sum(len(result.takes) for result in results),
        seconds=sum(row.seconds for row in rows),
    )
