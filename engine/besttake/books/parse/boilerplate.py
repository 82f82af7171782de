"""Omit what only the surrounding blocks show to be boilerplate: contents pages, licences and credits."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import regex

from besttake.text.document import PICTURE_OMISSIONS, Block, BlockKind, Omission
from besttake.text.layout import named_level

CONTENTS_TITLE = regex.compile(
    r"(?i)((table of |brief )?contents|table des matières|sommaire|inhalt(sverzeichnis)?|"
    r"[ií]ndice|contenidos?|sumário|目\s*[录錄次]|المحتويات|الفهرس|विषय.?सूची)[.:：]?"
)
_NOTES = regex.compile(r"(?i)\W*(foot ?|end ?)?notes\W*")
_DOT_LEADER = regex.compile(r"(?r)(?:(?:\. ?){5}|…{2})\s*\d+$")
_PROSE = regex.compile(r"""(?r)(?:\p{Ll}[.!?…]|[.!?…,—]["”’»]|[。！？])$""")
_GUTENBERG_HEAD = regex.compile(r"(?i)\W*(the )?project gutenberg('s)? e-?(book|text)")
_GUTENBERG_START = regex.compile(r"(?i)\*\*\* ?start of (the|this) project gutenberg")
_SMALL_PRINT_END = regex.compile(r"(?is)(.*\s)?\*end\W{1,3}the small print")
_GUTENBERG_END = regex.compile(r"(?i)(\*\*\* ?)?end of (the |this )?project gutenberg")
_CREDIT = regex.compile(
    r"(?i)\W*((this \w+ was )?(produced|prepared|transcribed|scanned|digiti[sz]ed|proofread|typed|html)\b"
    r".{0,80}?\b(by|from)\b|credits?:|(produit|produziert|producido) (par|von|por)\b|updated editions will)"
)
_SURE_CREDIT = regex.compile(
    r"(?is).*(distributed\s+proofread|pgdp\.net|\be-?text\s+(was\s+)?(prepared|produced|scanned|created)|"
    r"project\s+gutenberg\s+also\s+has|images\s+(of\s+the\s+original\s+pages|generously\s+made))"
)
# Anything longer is taken for part of the book.
_MAX_HEADER_CHARS, _MAX_LICENCE_CHARS, _MAX_CREDIT_CHARS = 5_000, 40_000, 700
_CREDITS_WITHIN = 8  # Blocks.
_MAX_ENTRY_CHARS = 120


def omit_boilerplate(blocks: Sequence[Block]) -> None:
    """Set `omission` on such blocks, in place."""
    # A picture between two entries does not end a contents page.
    blocks = [block for block in blocks if block.omission not in (*PICTURE_OMISSIONS, Omission.RUBY)]
    _leave_out_gutenberg([block for block in blocks if block.is_read])
    _leave_out_links(blocks)
    for block in blocks:
        if block.is_read and all(map(_DOT_LEADER.search, block.text.split("\n"))):
            block.omission = Omission.CONTENTS
    _leave_out_listed([block for block in blocks if block.kind is not BlockKind.SCENE_BREAK])
    texts = [block for block in blocks if block.kind in (BlockKind.HEADING, BlockKind.PARAGRAPH)]
    for block, after in pairwise(texts):
        for pattern, omission in ((CONTENTS_TITLE, Omission.CONTENTS), (_NOTES, Omission.NOTE)):
            if block.is_read and after.omission is omission and pattern.fullmatch(block.text):
                block.omission = omission


def _leave_out_gutenberg(blocks: Sequence[Block]) -> None:
    def first(pattern: regex.Pattern[str]) -> int | None:
        return next((at for at, block in enumerate(blocks) if pattern.match(block.text)), None)

    def leave_out(span: Sequence[Block], max_chars: int) -> None:
        for block in span if sum(len(block.text) for block in span) <= max_chars else ():
            block.omission = Omission.LICENCE

    if (start := first(_GUTENBERG_START)) is not None:
        leave_out(blocks[first(_GUTENBERG_HEAD) or 0 : start + 1], _MAX_HEADER_CHARS)
    elif (start := first(_SMALL_PRINT_END)) is not None and not any(
        named_level(block.text) for block in blocks[:start]
    ):
        leave_out(blocks[: start + 1], _MAX_LICENCE_CHARS)  # The oldest texts have their licence first.
    else:
        start = None
    if (end := first(_GUTENBERG_END)) is not None:
        leave_out(blocks[end:], _MAX_LICENCE_CHARS)
    opening = blocks[0 if start is None else start + 1 :][:_CREDITS_WITHIN]
    _leave_out_credits(opening, is_gutenberg=(start, end) != (None, None))


def _leave_out_credits(opening: Sequence[Block], is_gutenberg: bool) -> None:
    """A play is also "produced by" someone, so those words count only before the book's own first words."""
    is_before_book = is_gutenberg
    for block in (block for block in opening if block.is_read):
        text = " ".join(block.text.split())
        is_before_book = len(text) <= _MAX_CREDIT_CHARS and bool(
            _SURE_CREDIT.match(text) or (is_before_book and _CREDIT.match(text))
        )
        if is_before_book:
            block.omission = Omission.CREDITS


def _leave_out_links(blocks: Sequence[Block]) -> None:
    """A run of links that are titles is a contents page, whatever it is called. It ends with its file."""
    read = [block for block in blocks if block.is_read]
    if not any(block.is_link for block in read):
        return
    titles = {
        name
        for block in blocks
        if block.kind is not BlockKind.PARAGRAPH or (not block.is_link and _is_title(block.text))
        for name in _title_keys(block.text)
    }

    def is_entry(row: str) -> bool:
        return bool(_title_keys(row) & titles or named_level(row) or (_is_title(row) and _is_title_case(row)))

    is_headed = False
    for (is_link, _), group in groupby(read, lambda block: (block.is_link and not block.level, block.file)):
        run = list(group)
        rows = [row for block in run for row in block.text.split("\n")]
        if is_link and (is_headed or (len(rows) >= 3 and sum(map(is_entry, rows)) > len(rows) / 2)):
            for block in run:
                if is_headed or is_entry(block.text.partition("\n")[0]) or not _PROSE.search(block.text):
                    block.omission = Omission.CONTENTS
        is_headed = bool(CONTENTS_TITLE.fullmatch(run[-1].text))


def _leave_out_listed(blocks: Sequence[Block]) -> None:
    """Omit the rows under "Contents" that recur as titles, up to where the first of them recurs."""
    heads = [at for at, block in enumerate(blocks) if block.is_read and CONTENTS_TITLE.fullmatch(block.text)]
    last_places: dict[tuple[str, ...], int] = {}
    for at, block in enumerate(blocks) if heads else ():
        if block.is_read and (block.level or _is_title(block.text)):
            last_places |= dict.fromkeys(_title_keys(block.text), at)
    for head in heads:
        first: set[tuple[str, ...]] = set()
        last, entries = head, 0
        for at in range(head + 1, len(blocks)):
            block = blocks[at]
            rows = block.text.split("\n")
            names = [_title_keys(row) for row in rows]
            is_elsewhere = not block.is_read or block.file != blocks[head].file
            if is_elsewhere or at > last + 2 or max(map(len, rows)) > _MAX_ENTRY_CHARS or names[0] & first:
                break
            recur = sum(any(last_places.get(name, 0) > at for name in each) for each in names)
            if recur > len(rows) / 2:
                # "Chapter 1" may come again under "Book 2", so only the first entry shows where they end.
                first, last, entries = first or names[0], at, entries + recur
            elif not all(map(_is_title, rows)):
                break
        for block in blocks[head + 1 : last + 1] if entries > 1 else ():
            block.omission = Omission.CONTENTS


def _is_title(row: str) -> bool:
    return len(row) <= _MAX_ENTRY_CHARS and not _PROSE.search(row)


def _is_title_case(row: str) -> bool:
    """Whether the row is in title case. Numbers alone count too, as does an index's word and pages."""
    words = regex.findall(r"\p{L}[\p{L}'’]*", row)
    if not words or regex.search(r", \d+$", row):
        return True
    return words[-1][0].isupper() and all(word[0].isupper() or len(word) < 4 for word in words)


def _title_keys(row: str) -> set[tuple[str, ...]]:
    """What a heading and its contents entry may share: all the words, or only the number or the title."""
    words = tuple(regex.findall(r"\w+", row.casefold()))
    unpaged = words[:-1] if len(words) > 2 and regex.search(r"\S[\s.]+\d+$", row) else words
    is_numbered = [bool(regex.fullmatch(r"\d+|[ivxlc]+", word)) for word in unpaged[:2]]
    title_start = is_numbered.index(True) + 1 if any(is_numbered) else 0
    return set(
        filter(
            None, [words, unpaged, unpaged[title_start:], unpaged[:title_start] if title_start > 1 else ()]
        )
    )
