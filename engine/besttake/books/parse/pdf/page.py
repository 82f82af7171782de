"""A page's words and rows. Positions are in points, along the direction of reading and down the page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import regex

from besttake.text.document import Omission

RAISED = regex.compile("\x01([^\x02]*)\x02")
"""How a row's text marks a superscript, until it is known to be a note's marker or not."""
AFTER_INITIAL = "\x03"
"""Follows a drop capital, until it is known to be a word of its own or not."""
_UNMARKED = dict.fromkeys((1, 2, 3))


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    is_spaced: bool
    """Whether white space comes before it."""
    angle: int
    """In degrees, anticlockwise."""


@dataclass(slots=True, eq=False)
class Row:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    first_word_width: float
    last_gap: float
    """The space before its last word."""
    page: int
    column_left: float = 0
    column_right: float = 0
    omission: Omission | None = None
    chapters: list[str] = field(default_factory=list)
    """The titles of the outline's entries that lead to it."""
    outline_level: int = 0
    """From 1, if it is a heading that the outline names."""

    @property
    def plain(self) -> str:
        return self.text.translate(_UNMARKED)


@dataclass
class Page:
    index: int
    rows: list[Row]
    has_graphics: bool
    is_garbled: bool
    comments: list[str]

    @property
    def kept(self) -> list[Row]:
        return [row for row in self.rows if not row.omission]


@dataclass(frozen=True)
class BodyText:
    """The measures of the book's ordinary text."""

    size: float
    leading: float
    """From one baseline to the next."""
    width: float


def measure_body(pages: Sequence[Page]) -> BodyText:
    rows = [row for page in pages for row in page.kept]
    sizes: Counter[float] = Counter()
    for row in rows:
        sizes[round(row.size * 2) / 2] += len(row.text)
    size = max(sizes, key=sizes.__getitem__, default=0) or 10
    body = [row for row in rows if abs(row.size - size) < 0.15 * size]
    widths = sorted(row.right - row.left for row in body) or [0]
    width = widths[len(widths) * 9 // 10]
    # Only the step after a full row is sure to be within a paragraph.
    steps = sorted(
        step
        for row, after in pairwise(body)
        if 0.7 * size < (step := after.baseline - row.baseline) < 3 * size
        and row.right - row.left > 0.8 * width
    )
    return BodyText(size, steps[len(steps) // 3] if steps else 1.2 * size, width)
