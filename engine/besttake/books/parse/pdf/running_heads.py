"""Omit running heads, running feet and page numbers, which recur at the same height on many pages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from besttake.books.parse.headings import LARGE
from besttake.books.parse.pdf.page import BodyText, Page, Row
from besttake.text.document import Omission
from besttake.text.layout import ends_sentence, named_level
from besttake.text.spoken.ordinals import roman_value

_NUMERAL = r"(\d{1,5}|c{0,3}(?:xc|xl|l?x{0,3})(?:ix|iv|v?i{0,3})(?<=[ivxlc]))"
_PAGE_NUMBER = regex.compile(
    rf"(?i)\W*(?:(?:page|p\.|seite|p[aá]gina|стр\.?|第)\s*)?{_NUMERAL}\s*(?:页|(?:of|/|von|sur|de)\s*\d+)?\W*"
)
_EDGE_NUMBER = regex.compile(rf"(?i)^\W*{_NUMERAL}\b|\b{_NUMERAL}(?:\s*(?:of|/)\s*\d+)?\W*$")
_NOTE = regex.compile(r"\d.*\p{Ll}.*[.!?]\W?")
_STAMP = regex.compile(r"(?:file|https?)://\S|\d[/.-]\d\d?[/.-]\d+,? \d\d?:\d\d")
_NEAR_PAGES = 4
_DEPTH = 2
"""The most rows that a head or a foot has."""


@dataclass
class _Edge:
    """The rows at the top or the bottom of a page that share a baseline."""

    rows: list[Row]
    is_apart: bool
    """Whether more than the usual space parts it from the text."""

    def __post_init__(self) -> None:
        self.text = " ".join(row.plain for row in sorted(self.rows, key=lambda row: row.left))
        self.page, self.baseline = self.rows[0].page, self.rows[0].baseline
        self.size = max(row.size for row in self.rows)
        self.is_number = bool(_PAGE_NUMBER.fullmatch(self.text))
        # The number in "Chapter 3", or before a footnote, may count up with the pages by chance.
        is_label = self.text.count(" ") < 2 and bool(named_level(self.text))
        is_note = self.rows[0].text.startswith("\x01") or bool(_NOTE.fullmatch(self.text))
        self.has_label = is_label or is_note
        numerals = [match[1] or match[2] for match in _EDGE_NUMBER.finditer(self.text)]
        numerals += (match[1] for row in self.rows if (match := _PAGE_NUMBER.fullmatch(row.plain)))
        self.offsets = set() if self.has_label else {_value(each) - self.page for each in numerals if each}
        self.wording = regex.sub(r"[\W\d]", "", _EDGE_NUMBER.sub("", self.text)).casefold()


def omit_running_heads(pages: Sequence[Page], body: BodyText) -> None:
    for _ in range(_DEPTH):
        edges = [[edge for page in pages if (edge := _edge(page, body, is_top))] for is_top in (True, False)]
        offsets: dict[int, set[int]] = defaultdict(set)
        for edge in (edge for side in edges for edge in side if edge.is_apart):
            for offset in edge.offsets:
                offsets[offset].add(edge.page)
        for side in reversed(edges):
            numbered = {
                row.page for page in pages for row in page.rows if row.omission is Omission.PAGE_NUMBER
            }
            _omit_side(side, offsets, numbered, body)
    for page in pages if len(pages) < 3 else ():
        edge = _edge(page, body, is_top=False)
        if edge and edge.is_number and edge.is_apart and 1 in edge.offsets:
            _omit(edge)
        _omit_browser_stamps(page, body)


def _omit_browser_stamps(page: Page, body: BodyText) -> None:
    """What a browser prints round a page, which on a page or two does not recur enough to show."""
    edges = [edge for is_top in (True, False) if (edge := _edge(page, body, is_top)) and edge.is_apart]
    if len(edges) == 2 and all(_STAMP.search(edge.text) and edge.size < body.size for edge in edges):
        for edge in edges:
            _omit(edge)


def _omit_side(
    edges: Sequence[_Edge], offsets: dict[int, set[int]], numbered: set[int], body: BodyText
) -> None:
    def counts_pages(edge: _Edge) -> bool:
        near = {*range(edge.page - _NEAR_PAGES, edge.page + _NEAR_PAGES + 1)} - {edge.page}
        return edge.page not in numbered and any(near & offsets.get(each, set()) for each in edge.offsets)

    def recurs(at: int) -> bool:
        edge, near = edges[at], edges[max(0, at - _NEAR_PAGES) : at + _NEAR_PAGES + 1]
        level = (
            each for each in near if each is not edge and abs(each.baseline - edge.baseline) < body.size / 2
        )
        # "Sonnet 14" and "Sonnet 15" are headings, if they are large or the pages have other numbers.
        is_short = edge.text.count(" ") < 2 and edge.page in numbered
        if edge.has_label or is_short or edge.size > LARGE * body.size:
            return bool(edge.wording) and any(each.text == edge.text for each in level)
        return bool(edge.wording) and any(each.wording == edge.wording for each in level)

    def band(edge: _Edge) -> int:
        return round(edge.baseline / (body.size / 3))

    def in_band(counts: Counter[int], edge: _Edge) -> int:
        return sum(counts[band(edge) + step] for step in (-1, 0, 1))

    is_large = [edge.size > LARGE * body.size for edge in edges]
    is_repeated = [recurs(at) or (counts_pages(edge) and not is_large[at]) for at, edge in enumerate(edges)]
    every = Counter(map(band, edges))
    apart = Counter(band(edge) for edge in edges if edge.is_apart)
    repeated = Counter(band(edge) for edge, each in zip(edges, is_repeated, strict=True) if each)
    for at, edge in enumerate(edges):
        total, repeats = in_band(every, edge), in_band(repeated, edge)
        # The text's own first and last rows are at one height too, but seldom repeat or stand apart.
        is_margin = in_band(apart, edge) >= 0.8 * total and repeats >= max(2, 0.45 * total)
        if is_repeated[at]:
            is_head = (is_margin and (not is_large[at] or repeats > len(edges) / 3)) or (
                edge.is_number and edge.is_apart and not is_large[at]
            )
            is_head |= repeats >= max(5, 0.9 * total, len(edges) / 2) and not ends_sentence(edge.text)
        else:
            # A head that names its page's subject, or a short chapter, is found only once.
            is_head = is_margin and repeats >= 5 and edge.is_apart and not (is_large[at] or edge.has_label)
            is_head &= not ends_sentence(edge.text) or edge.text.isupper()
        if is_head:
            _omit(edge)


def _edge(page: Page, body: BodyText, is_top: bool) -> _Edge | None:
    rows = sorted(page.kept, key=lambda row: row.baseline, reverse=not is_top)
    if not rows:
        return None
    level = [row for row in rows if abs(row.baseline - rows[0].baseline) < body.size / 2]
    gaps = [abs(row.baseline - rows[0].baseline) for row in rows[len(level) : len(level) + 1]]
    return _Edge(level, not gaps or gaps[0] > min(1.35 * body.leading, 2.4 * body.size))


def _omit(edge: _Edge) -> None:
    for row in edge.rows:
        row.omission = Omission.PAGE_NUMBER if _PAGE_NUMBER.fullmatch(row.plain) else Omission.RUNNING_HEAD


def _value(numeral: str) -> int:
    return int(numeral) if numeral.isdecimal() else roman_value(numeral.upper())
