"""Omit the entries of contents pages and indexes."""

from collections.abc import Iterator, Sequence

import regex

from besttake.books.parse.boilerplate import CONTENTS_TITLE
from besttake.books.parse.pdf.page import Page, Row
from besttake.text.document import Omission
from besttake.text.layout import ends_sentence

_LEADER = regex.compile(r"(?r)(?:(?:[.·_] ?){4}|…{2})\s*(?:\d+|[ivxlc]+)(?:, ?\d+)*$")
_NUMBER = regex.compile(r"(?r)[\s.](?:\d{1,4}|[ivxlc]{1,7})$")
_INDEX_TITLE = regex.compile(
    r"(?i)((general|subject|author|name|concept) )?index|register|stichwortverzeichnis|索引"
)
_INDEX_ENTRY = regex.compile(r"(?r), ?\d{1,4}(?:[–-]\d+)?,?$")
_MIN_ENTRIES, _MAX_ROWS_BETWEEN = 3, 3


def omit_contents(pages: Sequence[Page]) -> None:
    in_contents = in_index = False
    for page in pages:
        rows = page.kept
        in_contents |= any(CONTENTS_TITLE.fullmatch(row.plain) for row in rows)
        in_index |= any(_INDEX_TITLE.fullmatch(row.plain) for row in rows)
        in_contents |= sum(bool(_LEADER.search(row.plain)) for row in rows) >= _MIN_ENTRIES
        entries = [
            at for at, row in enumerate(rows) if (in_contents or in_index) and _is_entry(row, in_index)
        ]
        reaches_foot = False
        for run in _runs(entries):
            reaches_foot = len(rows) - run[-1] <= _MAX_ROWS_BETWEEN
            for at in range(run[0], run[-1] + 1):
                if at in run or not ends_sentence(rows[at].plain):
                    rows[at].omission = Omission.CONTENTS
            for title in rows[max(0, run[0] - 2) : run[0]]:
                if CONTENTS_TITLE.fullmatch(title.plain) or _INDEX_TITLE.fullmatch(title.plain):
                    title.omission = Omission.CONTENTS
        in_contents, in_index = in_contents and reaches_foot, in_index and reaches_foot


def _runs(entries: Sequence[int]) -> Iterator[Sequence[int]]:
    """Entries that follow one another, but for a long title's first row or a part's heading."""
    start = 0
    for end in range(1, len(entries) + 1):
        if end == len(entries) or entries[end] - entries[end - 1] > _MAX_ROWS_BETWEEN + 1:
            if end - start >= _MIN_ENTRIES:
                yield entries[start:end]
            start = end


def _is_entry(row: Row, in_index: bool) -> bool:
    is_tabbed = row.last_gap > row.size and _NUMBER.search(row.plain)
    return bool(is_tabbed or _LEADER.search(row.plain) or (in_index and _INDEX_ENTRY.search(row.plain)))
