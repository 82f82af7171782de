"""Read plain text, whose paragraphs and headings show only in how it is laid out."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import regex

from besttake.books.parse.brackets import mark_notes
from besttake.books.parse.draft import Block, Draft, Kind, Omission
from besttake.books.parse.headings import BARE_NUMBER, CHAPTER, LONGEST, SECTION, named_level
from besttake.books.parse.wrapping import ends_sentence, unwrap

_WIDEST_WRAP = 100
_FEWEST_PAGES = 10
_PAGE_ROW = regex.compile(r"(?i)(?:page|pg\.?|p\.|seite) ?\d+(?: of \d+)?|[-–—] ?\d+ ?[-–—]")
_ASIDES = (
    (regex.compile(r"(?i)\[(?:page|pg\.?|p\.) ?[\divxlc-]+\](?:(?<= \[[^\]]*\]) )?"), Omission.PAGE_NUMBER),
    (regex.compile(r"(?si) ?\[(?:foot|side)note\b(?:[^\[\]]|\[[^\[\]]*\])*+\]"), Omission.NOTE),
    (regex.compile(r"(?si) ?\[illustration\b[^\[\]]*+\]"), Omission.PICTURE),
)


def read_plain(rows: Sequence[str]) -> Draft:
    rows = [" ".join(filter(None, regex.split(r"[ \t\f]", row))) for row in rows]
    marks = _mark_rows(rows)
    width = _wrap_width([("" if index in marks else row) for index, row in enumerate(rows)])
    blocks: list[Block] = []
    for is_prose, run in groupby(range(len(rows)), lambda index: bool(rows[index]) and index not in marks):
        if is_prose:
            group = [rows[index] for index in run]
            blocks += (
                block for text in (unwrap(group, width) if width else group) for block in _paragraph(text)
            )
        else:
            blocks += filter(None, map(marks.get, run))
    blocks = list(mark_notes(blocks))
    if sum(block.kind is Kind.HEADING for block in blocks) < 2:
        _guess_headings(blocks)
    head = "\n".join(rows[:60])
    title, author = (regex.search(rf"(?m)^{name}: (.+)", head) for name in ("Title", "Author"))
    return Draft(blocks, title[1] if title else "", [author[1]] if author else [])


def _mark_rows(rows: Sequence[str]) -> dict[int, Block | None]:
    """By index, the rows that are not prose. `None` is for one that went into the heading above it."""

    def row_at(index: int) -> str:
        return rows[index] if 0 <= index < len(rows) else ""

    marks = _numbered_rows(rows)
    for index, row in enumerate(rows):
        before, after = row_at(index - 1), row_at(index + 1)
        is_fresh = not before or index - 1 in marks or ends_sentence(before)
        if not row or len(row) > LONGEST or index in marks:
            continue
        if _PAGE_ROW.fullmatch(row):
            marks[index] = Block(Kind.PARAGRAPH, row, omission=Omission.PAGE_NUMBER)
        elif hashed := regex.fullmatch(r"(#{1,6}) (.+)", row):
            marks[index] = Block(Kind.HEADING, hashed[2], len(hashed[1]))
        elif not before and regex.fullmatch(r"={3,}|-{3,}", after) and not ends_sentence(row):
            marks |= {index: Block(Kind.HEADING, row, 1), index + 1: None}
        elif is_fresh and (level := named_level(row)) and not after[:1].islower():
            is_titled_below = len(row.split()) <= 2 and _could_be_title(after) and not row_at(index + 2)
            if is_titled_below and not named_level(after) and index + 1 not in marks:
                row, marks[index + 1] = f"{row}{'' if row[-1] in '.:' else '.'} {after}", None
            marks[index] = Block(Kind.HEADING, row, level)
    return marks


def _numbered_rows(rows: Sequence[str]) -> dict[int, Block | None]:
    """Numbers alone on their rows that count up: pages' if they interrupt sentences, and else chapters'."""
    filled = ["", *filter(None, rows), ""]
    indices = [index for index, row in enumerate(rows) if row]
    found = {index: at for at, index in enumerate(indices, 1) if BARE_NUMBER.fullmatch(rows[index])}
    values = [int(rows[index].rstrip(".")) for index in found if rows[index][0].isdigit()]
    counts_up = sum(right in (left + 1, 1) for left, right in pairwise(values)) >= (len(values) - 1) / 2
    is_a_count = any(right == left + 1 for left, right in pairwise(found.values()))
    if len(found) < 2 or not counts_up or is_a_count:
        return {}
    interrupts = any(
        filled[at + 1][:1].islower() and not ends_sentence(filled[at - 1]) for at in found.values()
    )
    opens_well = rows[next(iter(found))].rstrip(".") in ("1", "I")
    # Pages go on counting through the chapters, where a chapter's own sections start again.
    has_chapters = sum(named_level(row) == CHAPTER and any(map(str.isdigit, row)) for row in rows) > 1
    is_paged = len(values) >= _FEWEST_PAGES and values.count(1) < 2 and values[0] < 1_000
    if interrupts or (is_paged and (has_chapters or not opens_well)):
        pages = [index for index in found if rows[index].isdigit()]
        return {index: Block(Kind.PARAGRAPH, rows[index], omission=Omission.PAGE_NUMBER) for index in pages}
    level = SECTION if has_chapters else CHAPTER
    return {index: Block(Kind.HEADING, rows[index], level) for index in found}


def _wrap_width(rows: Sequence[str]) -> int:
    """0 if each row is a paragraph."""
    inner = [row for row, after in pairwise(rows) if row and after]
    if not inner or sum(not ends_sentence(row) for row in inner) < 0.6 * len(inner):
        return 0
    lengths = sorted(len(row) for row in rows if row)
    return max(20, lengths[len(lengths) * 9 // 10]) if lengths[len(lengths) * 9 // 10] <= _WIDEST_WRAP else 0


def _paragraph(text: str) -> Iterator[Block]:
    """Its asides come after it, since a note comes after its marker."""
    asides: list[Block] = []
    for pattern, omission in _ASIDES:
        asides += (Block(Kind.PARAGRAPH, aside.strip(), omission=omission) for aside in pattern.findall(text))
        text = pattern.sub("", text).strip()
    if text:
        yield Block(Kind.PARAGRAPH, text)
    yield from asides


def _guess_headings(blocks: Sequence[Block]) -> None:
    """Short rows with no stop, above prose. Where most rows are like that, the text is a list."""
    read = [block for block in blocks if block.is_read]
    titles = [
        block
        for block, after in pairwise(read)
        if _could_be_title(block.text) and not _could_be_title(after.text) and not after.text[0].islower()
    ]
    if sum(_could_be_title(block.text) for block in read) <= 0.6 * len(read):
        for block in (block for block in titles if not block.text.isdigit()):
            block.kind, block.level = Kind.HEADING, CHAPTER


def _could_be_title(text: str) -> bool:
    is_short = 0 < len(text) <= 60 and "\n" not in text
    return is_short and text[0].isalnum() and not text[0].islower() and text[-1].isalnum()
