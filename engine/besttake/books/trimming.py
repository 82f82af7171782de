"""Mark what is not the story, where only the blocks round it can show that."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import regex

from besttake.books.draft import Block, Kind, Omission

_CONTENTS = regex.compile(
    r"(?i)((table of |brief )?contents|table des matières|sommaire|inhalt(sverzeichnis)?|"
    r"[ií]ndice|contenidos?|sumário|目\s*[录錄次]|المحتويات|الفهرس|विषय.?सूची)[.:：]?"
)
_NOTES = regex.compile(r"(?i)\W*(foot ?|end ?)?notes\W*")
_LED_TO_A_PAGE = regex.compile(r"(?r)(?:(?:\. ?){5}|…{2})\s*\d+$")
_PROSE = regex.compile(r"""(?r)(?:\p{Ll}[.!?…]|[.!?…,—]["”’»]|[。！？])$""")
_GUTENBERG_HEAD = regex.compile(r"(?i)\W*the project gutenberg e(book|text)")
_GUTENBERG_START = regex.compile(r"(?i)\*\*\* ?start of (the|this) project gutenberg")
_GUTENBERG_END = regex.compile(r"(?i)(\*\*\* ?)?end of (the |this )?project gutenberg")
_LONGEST_HEAD, _LONGEST_LICENCE = 5_000, 40_000  # Characters. More than this is a book, and not its wrapping.
_LONGEST_ENTRY = 120


def trim(blocks: Sequence[Block]) -> None:
    _leave_out_gutenberg([block for block in blocks if block.is_read])
    _leave_out_links([block for block in blocks if block.is_read])
    for block in blocks:
        if block.is_read and all(map(_LED_TO_A_PAGE.search, block.text.split("\n"))):
            block.omission = Omission.CONTENTS
    _leave_out_listed([block for block in blocks if block.kind is not Kind.SCENE_BREAK])
    texts = [block for block in blocks if block.kind in (Kind.HEADING, Kind.PARAGRAPH)]
    for block, after in pairwise(texts):
        for pattern, omission in ((_CONTENTS, Omission.CONTENTS), (_NOTES, Omission.NOTE)):
            if block.is_read and after.omission is omission and pattern.fullmatch(block.text):
                block.omission = omission


def _leave_out_gutenberg(blocks: Sequence[Block]) -> None:
    def first(pattern: regex.Pattern[str]) -> int | None:
        return next((at for at, block in enumerate(blocks) if pattern.match(block.text)), None)

    def leave_out(stretch: Sequence[Block], most: int) -> None:
        for block in stretch if sum(len(block.text) for block in stretch) <= most else ():
            block.omission = Omission.LICENCE

    if (start := first(_GUTENBERG_START)) is not None:
        leave_out(blocks[first(_GUTENBERG_HEAD) or 0 : start + 1], _LONGEST_HEAD)
    if (end := first(_GUTENBERG_END)) is not None:
        leave_out(blocks[end:], _LONGEST_LICENCE)


def _leave_out_links(blocks: Sequence[Block]) -> None:
    """A run of links into the book is a contents page, whatever it is called. It ends with its file."""
    is_headed = False
    for (is_link, _), group in groupby(blocks, lambda block: (block.is_link and not block.level, block.file)):
        run = list(group)
        if is_link and (is_headed or sum(1 + block.text.count("\n") for block in run) >= 3):
            for block in run:
                block.omission = Omission.CONTENTS
        is_headed = bool(_CONTENTS.fullmatch(run[-1].text))


def _leave_out_listed(blocks: Sequence[Block]) -> None:
    """Under "Contents", the rows that turn up again as titles, until the first of them does."""
    heads = [at for at, block in enumerate(blocks) if block.is_read and _CONTENTS.fullmatch(block.text)]
    last_places: dict[tuple[str, ...], int] = {}
    for at, block in enumerate(blocks) if heads else ():
        if block.is_read and (block.level or _is_title(block.text)):
            last_places |= dict.fromkeys(_names(block.text), at)
    for head in heads:
        first: set[tuple[str, ...]] = set()
        last, entries = head, 0
        for at in range(head + 1, len(blocks)):
            block = blocks[at]
            rows = block.text.split("\n")
            names = [_names(row) for row in rows]
            is_elsewhere = not block.is_read or block.file != blocks[head].file
            if is_elsewhere or at > last + 2 or max(map(len, rows)) > _LONGEST_ENTRY or names[0] & first:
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
    return len(row) <= _LONGEST_ENTRY and not _PROSE.search(row)


def _names(row: str) -> set[tuple[str, ...]]:
    """What a heading and its entry may share: all the words, or only the number or the title."""
    words = tuple(regex.findall(r"\w+", row.casefold()))
    unpaged = words[:-1] if len(words) > 2 and regex.search(r"\S[\s.]+\d+$", row) else words
    is_numbered = [bool(regex.fullmatch(r"\d+|[ivxlc]+", word)) for word in unpaged[:2]]
    parted = is_numbered.index(True) + 1 if any(is_numbered) else 0
    return set(filter(None, [words, unpaged, unpaged[parted:], unpaged[:parted] if parted > 1 else ()]))
