"""What is known of a finished line."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from besttake.metrics.error_rates import ErrorCounts
from besttake.results.reviews import LineReview
from besttake.results.rows import JudgeRow, LineRow, TakeRow, TranscriptRow
from besttake.takes import Take


@dataclass(frozen=True)
class FlaggedLine:
    language: str
    voice: str
    line: int
    flags: str
    written: bool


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
    """A line at the end of its search, as the store keeps it and every writer gets it."""

    review: LineReview
    file: str | None
    """That it has, or would have if it had a usable take. A book's lines have none."""
    embedding: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32), compare=False)
    """Of the kept takes, joined. It is stored only for a book, whose table compares neighbouring lines."""

    @property
    def kept(self) -> tuple[Take, ...]:
        """The takes that are written, one for each chunk. Their audio is in the store."""
        return self.review.kept.takes if self.review.kept else ()
