"""Omit footnotes: the rows at the foot of a column that open with the label of a marker on the page."""

from collections.abc import Iterator, Sequence

import regex

from besttake.books.parse.pdf.page import RAISED, BodyText, Page, Row
from besttake.text.document import Omission
from besttake.text.layout import ends_sentence

NOTE_LABEL = regex.compile(
    r"\x01([\[(]?(?:\d{1,4}|[*†‡§]{1,3}|[a-z]|[ivx]{2,5})[\])]?)\x02[.)]?\s*|[\[(]?(\d{1,4}|[*†‡§]{1,3}|[①-⑳])[\]).]?\s*"
)
_LEVEL_MARKER = regex.compile(r"(?<=[\p{L}\p{P}--[*]])([*†‡§]{1,3}|[①-⑳])", regex.V1)
_SMALL = 0.95


def omit_footnotes(pages: Sequence[Page], body: BodyText) -> set[tuple[int, str]]:
    """Returns the page and label of each note. A note's first row keeps its label."""
    found: set[tuple[int, str]] = set()
    unfinished: Row | None = None
    for page in pages:
        markers = {
            label.strip("[]()")
            for row in page.kept
            for pattern in (RAISED, _LEVEL_MARKER)
            for text in pattern.findall(row.text, pos=1)
            for label in text.split(",")
        }
        for column in _columns(page.kept):
            notes = _notes(column, markers, unfinished, body)
            for row in notes:
                row.omission = Omission.NOTE
                found |= {(page.index, label_of(row))}
            unfinished = notes[-1] if notes and _runs_over(notes[-1], body) else None
    return found


def label_of(row: Row) -> str:
    match = NOTE_LABEL.match(row.text)
    return (match[1] or match[2]).strip("[]()") if match else ""


def _opens_note(row: Row, markers: set[str]) -> bool:
    """A formula's small figures are no note: they have no words, or stand far from the margin."""
    is_at_margin = row.left - row.column_left < 4 * row.size
    return is_at_margin and label_of(row) in markers - {""} and bool(regex.search(r"\p{L}{2}", row.plain))


def _runs_over(row: Row, body: BodyText) -> bool:
    return not ends_sentence(row.plain) and row.right - row.left > 0.8 * body.width


def _columns(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    start = 0
    for at in range(1, len(rows) + 1):
        if at == len(rows) or rows[at].baseline < rows[at - 1].baseline - 2 * rows[at].size:
            yield rows[start:at]
            start = at


def _notes(column: Sequence[Row], markers: set[str], unfinished: Row | None, body: BodyText) -> Sequence[Row]:
    """`unfinished` is the last row of a note that the column before had no room for."""
    small = len(column)
    while small and column[small - 1].size < _SMALL * body.size:
        small -= 1
    for at in range(max(small, 1), len(column)):
        is_apart = column[at].baseline - column[at - 1].baseline > 1.15 * body.leading
        if unfinished and at == small and is_apart and abs(column[at].size - unfinished.size) < 0.2:
            return column[at:]
        if _opens_note(column[at], markers):
            return column[at:]
    # A note in the text's own size shows only by its raised label, and the space above it.
    for at in range(1, len(column)):
        row = column[at]
        is_apart = row.baseline - column[at - 1].baseline > 1.3 * body.leading
        if is_apart and RAISED.match(row.text) and _opens_note(row, markers):
            rest = zip(column[at:], column[at + 1 :], strict=False)
            if all(
                label_of(after) or after.baseline - each.baseline < 1.3 * body.leading for each, after in rest
            ):
                return column[at:]
    return []
