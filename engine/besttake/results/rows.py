"""What a run reports. The fields of the row records are the columns of the CSVs, in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from besttake.metrics.error_rates import ErrorCounts, count_errors
from besttake.results.reviews import LineReview
from besttake.takes import Take
from besttake.text.lexicon import NO_LEXICON, Lexicon


@dataclass(frozen=True)
class TakeRow:
    language: str
    voice: str
    line: int
    chunk: int
    engine: str | None
    slice_start_s: float | None
    seed: int | None
    similarity: float | None
    cer: float | None
    score: float | None
    kept: int
    flags: str
    reading: int = 1


@dataclass(frozen=True)
class TranscriptRow:
    language: str
    voice: str
    line: int
    chunk: int
    engine: str | None
    seed: int | None
    kept: int
    asr: str
    heard: str
    cer: float
    wer: float


def transcript_rows(
    take: TakeRow, text: str, heard: Mapping[str, str], lexicon: Lexicon = NO_LEXICON
) -> Iterator[TranscriptRow]:
    """`heard` is by recogniser."""
    place = take.language, take.voice, take.line, take.chunk, take.engine, take.seed, take.kept
    for asr, transcript in heard.items():
        errors = count_errors(text, transcript, take.language, lexicon)
        yield TranscriptRow(*place, asr, transcript, errors.cer, errors.wer)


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
    similarity: float | None
    similarity_heldout: float | None
    score: float
    first_score: float | None
    engine: str | None
    slice_start_s: float | None
    takes: int
    seconds: float
    flags: str
    first_similarity: float | None
    first_similarity_heldout: float | None
    first_cer: float | None
    pinned: int = 0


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
class EngineRow:
    language: str
    engine: str
    takes: int
    wins: int
    share: float | None


@dataclass(frozen=True)
class ChapterRow:
    chapter: int
    title: str
    file: str
    start_s: float
    seconds: float
    rms_db: float
    peak_db: float
    noise_floor_db: float
    acx_levels: int
    neighbour_similarity: float | None
    neighbour_pace_change: float | None


@dataclass(frozen=True, eq=False)
class Speech:
    """What is kept of a line. It points at the audio, which is in the store."""

    takes: Sequence[Take]
    embedding: NDArray[np.float32]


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
    transcripts: Sequence[TranscriptRow]
    flagged: FlaggedLine | None
    row: LineRow | None = None
    errors: ErrorCounts | None = None
    first_errors: ErrorCounts | None = None


@dataclass(frozen=True)
class SpokenLine:
    """A line at the end of its search."""

    result: LineResult
    review: LineReview
    speech: Speech | None
    file: str | None
    """That it has, or would have if it had a usable take. A book's lines have none."""


@dataclass(frozen=True)
class Summary:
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

    @property
    def files(self) -> int:
        return len(self.paths)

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
