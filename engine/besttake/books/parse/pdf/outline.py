"""Take chapters and headings from a PDF's outline, which viewers show as its bookmarks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2 as pdfium
import pypdfium2.raw as raw
import regex

from besttake.books.parse.pdf.page import Page, Row
from besttake.text.layout import CHAPTER, PART, named_level

# What scanners and programs that merge files put there.
_NOT_A_TITLE = regex.compile(
    r"(?i)(page|seite|p\.?|scan|img)[ _]?\d+|.*\.(pdf|jpe?g|tiff?|png)|_\w+|OLE_LINK\d+|\W*"
)
_NUMBERING = regex.compile(r"(chapter|appendix|part|kapitel|chapitre)?(\d*|[ivxlc]+|\p{L})")
_MAX_TITLE_ROWS = 4


@dataclass(frozen=True)
class Entry:
    title: str
    depth: int
    page: int
    baseline: float | None
    """Where on the page it leads, if it says."""


def read_outline(pdf: pdfium.PdfDocument) -> Iterator[Entry]:
    for bookmark in pdf.get_toc():
        try:
            title = " ".join(bookmark.get_title().replace("\0", "").split())
        except UnicodeDecodeError:
            continue
        destination = bookmark.get_dest()
        if (
            destination
            and (page := destination.get_index()) is not None
            and not _NOT_A_TITLE.fullmatch(title)
        ):
            mode, place = destination.get_view()
            at = {raw.PDFDEST_VIEW_XYZ: 1, raw.PDFDEST_VIEW_FITH: 0}.get(mode, len(place))
            yield Entry(title, bookmark.level, page, -place[at] if at < len(place) and place[at] else None)


def apply_outline(entries: Sequence[Entry], pages: Sequence[Page]) -> None:
    """Mark the rows at which chapters start, and those that are an entry's title."""
    entries = [entry for entry in entries if entry.page < len(pages)]
    if len(entries) < 2:
        return
    depth = _chapter_depth(entries)
    for entry in entries:
        rows = pages[entry.page].kept
        below = [row for row in rows if entry.baseline is None or row.baseline > entry.baseline - row.size]
        heading = _heading(entry.title, below) or _heading(entry.title, rows)
        for row in heading:
            row.outline_level = entry.depth + 1
        later = (row for page in pages[entry.page + 1 :] for row in page.kept)
        omitted = [] if rows else pages[entry.page].rows
        start = next(iter(heading or below or omitted), None) or next(later, None)
        if start and entry.depth <= depth:
            start.chapters.append(entry.title)


def _chapter_depth(entries: Sequence[Entry]) -> int:
    """The depth whose titles say "chapter", or else the first below any parts or a lone title."""
    depths = sorted({entry.depth for entry in entries})
    names = {depth: [named_level(each.title) for each in entries if each.depth == depth] for depth in depths}
    for depth in depths:
        if names[depth].count(CHAPTER) > max(1, len(names[depth]) / 2):
            return depth
    for depth in depths:
        parents = sum(each.depth == depth < after.depth for each, after in pairwise(entries))
        count = len(names[depth])
        is_title = parents == 1 and count <= 3 and len(names.get(depth + 1, ())) > count
        if PART not in names[depth] and not is_title:
            return depth
    return depths[-1]


def _heading(title: str, rows: Sequence[Row]) -> Sequence[Row]:
    """The rows that spell the title, with or without a number before it."""
    if not (wanted := _letters(title)):
        return []
    letters = [_letters(row.plain) for row in rows]
    for start in range(len(rows)):
        found = ""
        for end in range(start, min(len(rows), start + _MAX_TITLE_ROWS)) if letters[start] else ():
            found += letters[end]
            short, long = sorted((found, wanted), key=len)
            is_same = long.endswith(short) and _NUMBERING.fullmatch(long.removesuffix(short))
            if is_same and (short == long or len(short) > 3):
                return rows[start : end + 1]
    return []


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()
