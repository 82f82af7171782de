"""Join rows into paragraphs, across columns and pages, and make blocks of them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from besttake.books.parse.headings import LARGE, mark_headings
from besttake.books.parse.pdf.footnotes import NOTE_LABEL, label_of
from besttake.books.parse.pdf.hyphens import Hyphens, is_split
from besttake.books.parse.pdf.page import AFTER_INITIAL, RAISED, BodyText, Page, Row
from besttake.text.document import Block, BlockKind, Omission
from besttake.text.html.maths import superscript
from besttake.text.html.omissions import NoteFinder
from besttake.text.layout import ends_sentence, named_level

_CAPTION = regex.compile(r"(?i)(fig(ure|ura|\.)|abb(ildung|\.)|рис\.|[图図]) ?\d+([.-]\d+)*(:|\. | [-–—] )")
_MAX_CAPTION_ROWS = 6


def make_blocks(pages: Sequence[Page], body: BodyText, notes: set[tuple[int, str]]) -> list[Block]:
    """`notes` has the page and label of each footnote."""
    hyphens, finder = Hyphens([row.plain for page in pages for row in page.kept]), NoteFinder()
    blocks: list[Block] = []
    prominent: dict[int, float] = {}
    for rows in _paragraphs(pages, body):
        first = rows[0]
        blocks += (Block(BlockKind.CHAPTER, title) for title in first.chapters)
        if first.omission not in (None, Omission.NOTE):
            blocks.append(Block(BlockKind.PARAGRAPH, first.plain, omission=first.omission))
            continue
        markers: list[str] = []
        texts = [_spoken(row, notes, finder, markers) for row in rows]
        block = Block(BlockKind.PARAGRAPH, _joined(rows, texts, hyphens, body), omission=first.omission)
        if first.outline_level:
            block.kind, block.level = BlockKind.HEADING, first.outline_level
            block.text = " ".join(block.text.split())
        elif pages[first.page].has_graphics and len(rows) <= _MAX_CAPTION_ROWS and _CAPTION.match(block.text):
            block.omission = block.omission or Omission.CAPTION
        elif first.size >= LARGE * body.size or (
            all(row.is_bold for row in rows) and first.size > 0.95 * body.size
        ):
            prominent[id(block)] = first.size / body.size
        blocks += [block] * bool(block.text)
        blocks += (Block(BlockKind.PARAGRAPH, each, omission=Omission.NOTE_MARKER) for each in markers)
    return mark_headings(blocks, prominent)


def _paragraphs(pages: Sequence[Page], body: BodyText) -> list[list[Row]]:
    """A paragraph that crosses a page comes whole, before the notes and running heads that interrupt it."""
    paragraphs: list[list[Row]] = []
    text: list[Row] = []
    note: list[Row] = []
    for row in (row for page in pages for row in page.rows):
        if row.omission is Omission.NOTE:
            if not note or (label_of(row) and (RAISED.match(row.text) or _is_finished(note[-1], row, body))):
                paragraphs.append(note := [])
            note.append(row)
        elif row.omission:
            paragraphs.append([row])
            text = [] if row.omission is Omission.CONTENTS else text
        else:
            if not text or _starts_paragraph(text[-1], row, body):
                paragraphs.append(text := [])
            text.append(row)
    return paragraphs


def _starts_paragraph(before: Row, row: Row, body: BodyText) -> bool:
    if row.chapters or row.outline_level != before.outline_level or AFTER_INITIAL in row.text:
        return True
    text, last = row.plain, RAISED.sub("", before.text)
    if text[0].islower() and is_split(last):
        return False
    if abs(row.size - before.size) > 0.12 * before.size:
        return not (text[0].islower() and not _is_short(before, row, body))
    step = row.baseline - before.baseline
    is_below = row.page == before.page and step > 0
    if is_below and step > 1.22 * body.leading * max(1, row.size / body.size):
        return True
    if row.outline_level or row.size >= LARGE * body.size:
        return not is_below or bool(named_level(text))
    if not (is_below or text[0].islower()) and (named_level(text) or row.is_bold != before.is_bold):
        return True
    if named_level(text) and named_level(last):
        return True
    is_short = _is_short(before, row, body)
    if (
        is_short
        and not text[0].islower()
        and (row.is_bold != before.is_bold or named_level(last) or not is_below)
    ):
        return True
    if not (ends_sentence(last) or last.endswith((":", "—", "："))):
        return False
    indent = row.left - (before.left if is_below else row.column_left)
    return not text[0].islower() and (is_short or indent > 0.6 * row.size)


def _is_finished(before: Row, row: Row, body: BodyText) -> bool:
    return ends_sentence(before.plain) or _is_short(before, row, body)


def _is_short(before: Row, row: Row, body: BodyText) -> bool:
    """Whether the row was ended on purpose, since the next one's first word would have fitted on it."""
    is_narrow = before.column_right - before.column_left < 0.4 * body.width
    edge = (
        before.column_left + body.width
        if is_narrow
        else min(before.column_right, before.column_left + 1.1 * body.width)
    )
    return edge - before.right > row.first_word_width + 1.5 * row.size


def _spoken(row: Row, notes: set[tuple[int, str]], finder: NoteFinder, markers: list[str]) -> str:
    """The row's text without its markers, which are added to `markers`."""

    def written(match: regex.Match[str]) -> str:
        text, before = match[1], RAISED.sub("", row.text[: match.start()])[-20:]
        if (row.page, text.strip("[]()")) in notes or finder.is_raised_marker(text, before):
            markers.append(text)
            return ""
        return superscript(before, text, row.text[match.end() :][:1])

    is_labelled = row.omission and RAISED.match(row.text)
    text = NOTE_LABEL.sub("", row.text, 1) if is_labelled else row.text
    return " ".join(RAISED.sub(written, text).split()) if "\x01" in text else text


def _joined(rows: Sequence[Row], texts: Sequence[str], hyphens: Hyphens, body: BodyText) -> str:
    filled = [(row, text) for row, text in zip(rows, texts, strict=True) if text]
    whole = "".join(_row_ends(filled, hyphens, body)) + (filled[-1][1] if filled else "")
    initial, is_found, rest = whole.partition(AFTER_INITIAL)
    return (
        hyphens.after_initial(initial, rest.replace(AFTER_INITIAL, ""))
        if is_found and initial
        else initial + rest
    )


def _row_ends(rows: Sequence[tuple[Row, str]], hyphens: Hyphens, body: BodyText) -> Iterator[str]:
    for (before, text), (row, after) in pairwise(rows):
        is_verse = not (after[0].islower() or is_split(text)) and _is_short(before, row, body)
        yield f"{text}\n" if is_verse else hyphens.join(text, after)
