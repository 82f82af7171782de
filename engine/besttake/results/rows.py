"""The rows of the metric CSVs. A record's fields are its table's columns, in order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from besttake.metrics.error_rates import count_errors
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
    quality: float | None = None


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
    take: TakeRow, text: str, transcripts: Mapping[str, str], lexicon: Lexicon = NO_LEXICON
) -> Iterator[TranscriptRow]:
    """`transcripts` are by recogniser."""
    place = take.language, take.voice, take.line, take.chunk, take.engine, take.seed, take.kept
    for asr, transcript in transcripts.items():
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
    quality: float | None = None
    first_quality: float | None = None
    prosody: float | None = None


@dataclass(frozen=True)
class JudgeRow:
    language: str
    voice: str
    line: int
    judge: str
    role: str
    """`choose`, `audit`, or for a submission `score`."""
    measure: str
    first: float | None
    kept: float
    weight: int
    """The line's in a mean: its characters for a CER, and otherwise 1."""


@dataclass(frozen=True)
class AuditRow:
    language: str
    judge: str
    measure: str
    lines: int
    first: float
    kept: float
    mean: float
    """Of the kept takes less the first. The rest are its 95% interval and p-value."""
    low: float | None
    high: float | None
    p: float | None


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
    quality: float | None = None
    first_quality: float | None = None
    prosody: float | None = None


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
