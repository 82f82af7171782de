"""What is known of a finished line and of a voice's audition. The store keeps these records by field name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from pydantic import ConfigDict

from besttake.metrics.error_rates import ErrorCounts
from besttake.results.rows import JudgeRow, LineRow, TakeRow, TranscriptRow
from besttake.takes import Take
from besttake.text.lexicon import Lexicon


@dataclass(frozen=True)
class FlaggedLine:
    language: str
    voice: str
    line: int
    flags: str
    written: bool


@dataclass(frozen=True)
class JudgedCandidate:
    number: int
    """Counts a line's candidates from 1, in the order of the search. `retake --pick` takes it."""
    takes: tuple[Take, ...]
    slice_start_s: float | None
    similarity: float
    flags: str
    heard: str | None
    cer: float | None
    score: float | None
    quality: float | None = None


@dataclass(frozen=True)
class LineRows:
    """What one line in one voice adds to the tables. Without a usable take it has no `row`."""

    language: str
    voice: str
    takes: Sequence[TakeRow]
    transcripts: Sequence[TranscriptRow]
    flagged: FlaggedLine | None
    row: LineRow | None = None
    errors: ErrorCounts | None = None
    first_errors: ErrorCounts | None = None
    judges: Sequence[JudgeRow] = ()


@dataclass(frozen=True, kw_only=True)
class FinishedLine(LineRows):
    """A line at the end of its search, as the store keeps it and every sink gets it."""

    __pydantic_config__: ClassVar = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    number: int
    key: str
    """A hash of its language, its voice's samples and its text."""
    text: str
    lexicon: Lexicon
    chunks: tuple[str, ...]
    """The text as written, a piece for each take of a candidate."""
    pauses_s: tuple[float, ...]
    is_pinned: bool
    is_retaken: bool
    candidates_made: int
    winner: JudgedCandidate | None
    """The candidate as it is written, which is with the watermark if there is one."""
    candidates: tuple[JudgedCandidate, ...]
    """All that could be kept, the best first."""
    file: str | None = None
    """Its WAV in the output folder, or the name that it would have. A book's lines have none."""
    embedding: bytes = b""
    """The kept takes' speaker embedding in float32, by which a book's table compares neighbouring lines."""

    @property
    def kept(self) -> tuple[Take, ...]:
        """The takes that are written, one for each chunk. Their audio is in the store."""
        return self.winner.takes if self.winner else ()

    @property
    def unmarked(self) -> tuple[Take, ...]:
        """The kept takes as they were before any watermark."""
        number = self.winner and self.winner.number
        return next((each.takes for each in self.candidates if each.number == number), self.kept)

    @property
    def flags(self) -> str:
        return self.flagged.flags if self.flagged else ""

    def with_flags(self, flags: str) -> Self:
        flagged = FlaggedLine(self.language, self.voice, self.number, flags, bool(self.kept))
        return replace(
            self, flagged=flagged if flags else None, row=self.row and replace(self.row, flags=flags)
        )

    def placed(self, voice: str, number: int, file: str | None) -> Self:
        """The same line under the names that it now has in its folder."""
        row = self.row and replace(self.row, voice=voice, line=number, file=file or "")
        if (voice, number) == (self.voice, self.number):
            return replace(self, file=file, row=row)
        return replace(
            self,
            voice=voice,
            number=number,
            file=file,
            row=row,
            flagged=self.flagged and replace(self.flagged, voice=voice, line=number),
            takes=[replace(each, voice=voice, line=number) for each in self.takes],
            transcripts=[replace(each, voice=voice, line=number) for each in self.transcripts],
            judges=[replace(each, voice=voice, line=number) for each in self.judges],
        )


@dataclass(frozen=True)
class VoiceReview:
    """What the report shows of a voice's slices and its audition."""

    seconds: float
    promises: tuple[tuple[float, float], ...]
    """For each slice considered, its start and its prior: similarity to the voice, less penalties."""
    audition: tuple[tuple[tuple[float, float], ...], ...]
    """For each sentence, its takes' slices' starts and similarities."""
    other_takes: int = 0
    """Those that tried an engine's variants, or were broken."""
