"""The records of `review.jsonl`: enough to show a finished run's takes in the report, and to retake a line.

Their field names are stored. In them, a "reading" is a candidate: one take for each chunk of a line.
"""

from dataclasses import dataclass
from typing import Any

from besttake.results.rows import AuditRow
from besttake.takes import Take
from besttake.text.lexicon import Lexicon


@dataclass(frozen=True)
class CandidateReview:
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
class LineReview:
    language: str
    voice: str
    line: int
    key: str
    """Of its override, if `retake` gives it one."""
    text: str
    lexicon: Lexicon
    chunks: tuple[str, ...]
    """As written, one for each take of a candidate."""
    pauses_s: tuple[float, ...]
    file: str | None
    flags: str
    is_pinned: bool
    is_retaken: bool
    readings_made: int
    kept: CandidateReview | None
    """As it was written, which is with the watermark if there is one."""
    readings: tuple[CandidateReview, ...]
    """All that could be kept, the best first."""


@dataclass(frozen=True)
class VoiceReview:
    language: str
    voice: str
    seconds: float
    promises: tuple[tuple[float, float], ...]
    """For each slice considered, its start and its prior: similarity to the voice, less penalties."""
    audition: tuple[tuple[tuple[float, float], ...], ...]
    """For each sentence, its takes' slices' starts and similarities."""


@dataclass(frozen=True)
class RunReview:
    title: str
    settings: dict[str, Any]
    """Of the last job."""
    bases: tuple[str, ...]
    """Where the settings' paths start from: as seen from the output folder, and from the root."""
    voices: tuple[VoiceReview, ...]
    totals: tuple[dict[str, Any], ...]
    """The rows of voices.csv."""
    audit: tuple[AuditRow, ...] = ()
