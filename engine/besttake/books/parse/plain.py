"""Read plain text, whose paragraphs and headings show only in how it is laid out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import regex

from besttake.text.document import Block, BlockKind, Document, Omission
from besttake.text.layout import (
    BARE_NUMBER,
    CHAPTER,
    MAX_HEADING_CHARS,
    SECTION,
    ends_sentence,
    named_level,
    unwrap,
)

_MAX_WRAP_WIDTH = 100
_MIN_PAGES = 10
_PAGE_ROW = regex.compile(r"(?i)(?:page|pg\.?|p\.|seite) ?\d+(?: of \d+)?|[-–—] ?\d+ ?[-–—]")
_ASIDES = (
    (regex.compile(r"(?i)\[(?:page|pg\.?|p\.) ?[\divxlc-]+\](?:(?<= \[[^\]]*\]) )?"), Omission.PAGE_NUMBER),
    (regex.compile(r"(?si) ?\[(?:foot|side)note\b(?:[^\[\]]|\[[^\[\]]*\])*+\]"), Omission.NOTE),
    (regex.compile(r"(?si) ?\[illustration\b[^\[\]]*+\]"), Omission.PICTURE),
)


_NOTE_LABEL = r"[1-9]\d{0,3}|[A-Z]"
_NOTE_MARKER = regex.compile(
    rf"(?<=(?P<before>[^\s\]]{{1,2}}+)(?:\[\w{{1,4}}\]){{0,9}})(?P<gap>\p{{Zs}}?)\[(?P<label>{_NOTE_LABEL})\]"
)
_NOTE = regex.compile(
    rf"\[(?P<label>{_NOTE_LABEL})\]\s*(?P<initial>\S)|\[(?i:footnote) (?P<label>{_NOTE_LABEL})\b"
)
_AFTER_PROSE = regex.compile(r"""[.,;:!?…”’"»。，；：！？\p{Han}]$""")
_AFTER_WORD = regex.compile(r"\w\w|.?[)_*']")


def read_plain(rows: Sequence[str]) -> Document:
    rows = [" ".join(filter(None, regex.split(r"[ \t\f]", row))) for row in rows]
    special = _non_prose_rows(rows)
    width = _wrap_width([("" if index in special else row) for index, row in enumerate(rows)])
    blocks: list[Block] = []
    for is_prose, run in groupby(range(len(rows)), lambda index: bool(rows[index]) and index not in special):
        if is_prose:
            group = [rows[index] for index in run]
            blocks += (
                block for text in (unwrap(group, width) if width else group) for block in _paragraph(text)
            )
        else:
            blocks += filter(None, map(special.get, run))
    blocks = list(_omit_notes(blocks))
    if sum(block.kind is BlockKind.HEADING for block in blocks) < 2:
        _guess_headings(blocks)
    head = "\n".join(rows[:60])
    title, author = (regex.search(rf"(?m)^{name}: (.+)", head) for name in ("Title", "Author"))
    return Document(blocks, title[1] if title else "", [author[1]] if author else [])


def _non_prose_rows(rows: Sequence[str]) -> dict[int, Block | None]:
    """By index, the rows that are not prose. `None` is for one that went into the heading above it."""

    def row_at(index: int) -> str:
        return rows[index] if 0 <= index < len(rows) else ""

    special = _numbered_rows(rows)
    for index, row in enumerate(rows):
        before, after = row_at(index - 1), row_at(index + 1)
        is_fresh = not before or index - 1 in special or ends_sentence(before)
        if not row or len(row) > MAX_HEADING_CHARS or index in special:
            continue
        if _PAGE_ROW.fullmatch(row):
            special[index] = Block(BlockKind.PARAGRAPH, row, omission=Omission.PAGE_NUMBER)
        elif hashed := regex.fullmatch(r"(#{1,6}) (.+)", row):
            special[index] = Block(BlockKind.HEADING, hashed[2], len(hashed[1]))
        elif not before and regex.fullmatch(r"={3,}|-{3,}", after) and not ends_sentence(row):
            special |= {index: Block(BlockKind.HEADING, row, 1), index + 1: None}
        elif is_fresh and (level := named_level(row)) and not after[:1].islower():
            is_titled_below = len(row.split()) <= 2 and _could_be_title(after) and not row_at(index + 2)
            if is_titled_below and not named_level(after) and index + 1 not in special:
                row, special[index + 1] = f"{row}{'' if row[-1] in '.:' else '.'} {after}", None
            special[index] = Block(BlockKind.HEADING, row, level)
    return special


def _numbered_rows(rows: Sequence[str]) -> dict[int, Block | None]:
    """Bare numbers that count up: page numbers if they interrupt sentences, and otherwise headings."""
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
    is_paged = len(values) >= _MIN_PAGES and values.count(1) < 2 and values[0] < 1_000
    if interrupts or (is_paged and (has_chapters or not opens_well)):
        pages = [index for index in found if rows[index].isdigit()]
        return {
            index: Block(BlockKind.PARAGRAPH, rows[index], omission=Omission.PAGE_NUMBER) for index in pages
        }
    level = SECTION if has_chapters else CHAPTER
    return {index: Block(BlockKind.HEADING, rows[index], level) for index in found}


def _wrap_width(rows: Sequence[str]) -> int:
    """The width that the text is hard-wrapped at, or 0 if each row is a paragraph."""
    inner = [row for row, after in pairwise(rows) if row and after]
    if not inner or sum(not ends_sentence(row) for row in inner) < 0.6 * len(inner):
        return 0
    lengths = sorted(len(row) for row in rows if row)
    return (
        max(20, lengths[len(lengths) * 9 // 10]) if lengths[len(lengths) * 9 // 10] <= _MAX_WRAP_WIDTH else 0
    )


def _paragraph(text: str) -> Iterator[Block]:
    """The paragraph and then its bracketed asides, since a note comes after its marker."""
    asides: list[Block] = []
    for pattern, omission in _ASIDES:
        asides += (
            Block(BlockKind.PARAGRAPH, aside.strip(), omission=omission) for aside in pattern.findall(text)
        )
        text = pattern.sub("", text).strip()
    if text:
        yield Block(BlockKind.PARAGRAPH, text)
    yield from asides


def _guess_headings(blocks: Sequence[Block]) -> None:
    """Promote short unpunctuated rows above prose to headings, unless most rows are like that."""
    read = [block for block in blocks if block.is_read]
    titles = [
        block
        for block, after in pairwise(read)
        if _could_be_title(block.text) and not _could_be_title(after.text) and not after.text[0].islower()
    ]
    if sum(_could_be_title(block.text) for block in read) <= 0.6 * len(read):
        for block in (block for block in titles if not block.text.isdigit()):
            block.kind, block.level = BlockKind.HEADING, CHAPTER


def _could_be_title(text: str) -> bool:
    is_short = 0 < len(text) <= 60 and "\n" not in text
    return is_short and text[0].isalnum() and not text[0].islower() and text[-1].isalnum()


def _omit_notes(blocks: Sequence[Block]) -> Iterator[Block]:
    """The blocks, with markers such as `[1]` and their notes omitted. An index such as `x[1]` stays."""
    notes = {at: note for at, block in enumerate(blocks) if (note := _NOTE.match(block.text))}
    last_places = {note["label"]: at for at, note in notes.items()}
    seen: set[str] = set()

    def is_marker(match: regex.Match[str], at: int) -> bool:
        label, place = match["label"], last_places.get(match["label"], -1)
        counts_on = label.isdigit() and str(int(label) - 1) in seen
        if match["gap"]:
            # It stands as a word would, so it is a marker only if it is the next number and has a note.
            is_next = label == "1" or counts_on or (label.isdigit() and str(int(label) - 1) in last_places)
            return place > at and is_next and not (notes[place]["initial"] or "").islower()
        if _AFTER_PROSE.search(match["before"]):
            return True
        return bool(_AFTER_WORD.fullmatch(match["before"])) and (place > at or counts_on)

    for at, block in enumerate(blocks):
        if block.is_read and at in notes and notes[at]["label"] in seen:
            block = replace(block, omission=Omission.NOTE)
        kept, start = "", 0
        for match in _NOTE_MARKER.finditer(block.text) if block.is_read else ():
            if is_marker(match, at):
                seen.add(match["label"])
                kept, start = kept + block.text[start : match.start()], match.end()
                yield Block(BlockKind.PARAGRAPH, match[0].strip(), omission=Omission.NOTE_MARKER)
        yield replace(block, text=kept + block.text[start:])
