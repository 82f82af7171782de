"""Part a draft into chapters, and those into lines."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import regex

from besttake.books.book import Break, Chapter
from besttake.books.draft import Block, Kind
from besttake.books.headings import CHAPTER, PART, named_level
from besttake.books.wrapping import ends_sentence, run_on
from besttake.text.chunks import MAX_CHARS
from besttake.text.languages import load_language
from besttake.text.lexicon import Entry, Lexicon
from besttake.text.lines import Line
from besttake.text.sentences import sentence_ends
from besttake.text.spoken.ordinals import roman_value
from besttake.text.spoken.tidy import drop_escapes

_VOICE_TAG = regex.compile(r"(?i)\[\s*(?:voice\s*:\s*([^\[\]]+?)|/\s*voice)\s*\]")
# A quotation mark that is just outside a passage goes with it.
_QUOTED_TAG = regex.compile(
    r"""(?i)(?|((?<!\S)[“‘«„"']+)(\[\s*voice\s*:[^\[\]]+\])|(\[\s*/\s*voice\s*\])([\p{Pf}"',.!?]+))"""
)
_LABEL = regex.compile(r"\W*(\d+|\p{L}|[IVXivx]+)\.")
_ROMAN_OPENING = regex.compile(r"([IVXL]{1,7})(\s*[.:—–]\s*\w+|\.?$)")
_UNSEEN = regex.compile(r"[\u00ad\u200b\u2060\ufeff\x00-\x08\x0b-\x1f\x7f]")


def make_chapters(
    blocks: Sequence[Block], title: str, path: Path, language: str, lexicon: Lexicon
) -> list[Chapter]:
    """`title` is for what comes before the first chapter. Chapters with nothing to read are not counted."""
    chapters: list[Chapter] = []
    count = 0
    for heading, section in _sections(_mended(blocks)):
        pieces = list(_pieces(section, language, lexicon))
        lines = []
        for number, (text, voice, break_) in enumerate(pieces, count + 1):
            place = f"{path}: chapter {len(chapters) + 1}, line {number}"
            own = _heading_lexicon(text) if break_ is Break.HEADING else Lexicon()
            lines.append(Line(number, text, place, None, voice, language, path.parent, own))
        if lines:
            count += len(lines)
            name = " ".join(_VOICE_TAG.sub("", _UNSEEN.sub("", heading or title)).split())
            chapters.append(Chapter(len(chapters) + 1, name, lines, [break_ for _, _, break_ in pieces]))
    return chapters


def _mended(blocks: Sequence[Block]) -> list[Block]:
    """Less what is left out, and with a sentence that a page's end had parted put together again."""
    mended: list[Block] = []
    for block in (block for block in blocks if not block.omission):
        block = replace(
            block, text=unicodedata.normalize("NFC", _UNSEEN.sub("", drop_escapes(block.text))).strip()
        )
        last = mended[-1] if mended else Block(Kind.SCENE_BREAK)
        if block.is_read and not any(map(str.isalnum, block.text)):
            mended += [Block(Kind.SCENE_BREAK)] if block.text else []
        elif last.kind is block.kind is Kind.PARAGRAPH and _is_parted(last.text, block.text):
            last.text = last.text[:-1] + block.text if last.text[-1] == "-" else run_on(last.text, block.text)
        else:
            mended.append(block)
    return mended


def _is_parted(before: str, after: str) -> bool:
    # The items of a list may also lack capitals and stops, but are short.
    return after[0].islower() and len(before) > 40 and bool(regex.search(r"(\p{L}-?|,)$", before[-2:]))


def _sections(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    levels = 0 if _is_well_listed(blocks) else _chapter_levels(_with_headings(blocks))
    sections: list[tuple[str, list[Block]]] = [("", [])]
    for at, block in enumerate(blocks):
        current = sections[-1][1]
        if block.kind is Kind.CHAPTER and not levels:
            # An entry may lead to the first paragraph, and so to just after its own heading.
            is_late = (
                len(current) > 1 and current[-1].kind is Kind.HEADING and current[-2].kind is not Kind.HEADING
            )
            is_late &= [each.kind for each in blocks[at + 1 : at + 2]] == [Kind.PARAGRAPH]
            sections.append((block.text, [current.pop()] if is_late else []))
        elif block.kind is Kind.HEADING and block.level <= levels:
            sections.append((block.text, [block]))
        elif block.kind is not Kind.CHAPTER:
            current.append(block)
    return sections


def _is_well_listed(blocks: Sequence[Block]) -> bool:
    """A converter's contents page may have only "Start", or that and "Cover", for a book of many chapters."""
    followers = [after for block, after in pairwise(blocks) if block.kind is Kind.CHAPTER]
    if sum(after.kind is not Kind.CHAPTER for after in followers) > 1:
        return True
    return (
        len(followers) > 1 and sum(named_level(block.text) == CHAPTER for block in blocks if block.level) < 2
    )


def _with_headings(blocks: Sequence[Block]) -> Sequence[Block]:
    """A book with hardly any has them only in bold, or in a style."""
    for block in blocks if sum(block.kind is Kind.HEADING for block in blocks) < 2 else ():
        if block.is_read and (level := named_level(block.text)):
            block.kind, block.level = Kind.HEADING, level
    return blocks


def _chapter_levels(blocks: Sequence[Block]) -> int:
    """Down to the level whose headings are named chapters, or the first that recurs below any parts."""
    headings = [block for block in blocks if block.kind is Kind.HEADING]
    counts = Counter(block.level for block in headings)
    if not (recurring := sorted(level for level, count in counts.items() if count > 1)):
        return 0 if any(block.kind is Kind.CHAPTER for block in blocks) else max(counts, default=0)
    for level in recurring:
        if (
            sum(named_level(block.text) == CHAPTER for block in headings if block.level == level)
            > counts[level] / 2
        ):
            return level
    top, *lower = recurring
    if not lower or counts[lower[0]] < counts[top]:
        return top
    are_parts = any(named_level(block.text) == PART for block in headings if block.level == top)
    have_no_text = all(after.level == lower[0] for block, after in pairwise(blocks) if block.level == top)
    # A title with all the chapters under it, and then such as acknowledgements.
    holds_all = sum(block.level == top and after.level > top for block, after in pairwise(headings)) == 1
    return lower[0] if are_parts or have_no_text or (holds_all and headings[1].level > top) else top


def _pieces(
    blocks: Sequence[Block], language: str, lexicon: Lexicon
) -> Iterator[tuple[str, str | None, Break]]:
    """Each line's text, voice and following break. A tag holds until the next one, or the chapter's end."""
    voice: str | None = None
    for block, after in zip(blocks, [*blocks[1:], Block(Kind.PARAGRAPH)], strict=False):
        found: list[tuple[str, str | None]] = []
        stray = ""
        for index, part in enumerate(_VOICE_TAG.split(_QUOTED_TAG.sub(r"\2\1", block.text))):
            if index % 2:
                voice = part
                continue
            for text in [part] if block.kind is Kind.HEADING else _sentences(part, language, lexicon):
                if any(map(str.isalnum, text)):
                    found.append(((stray + text).strip(), voice))
                    stray = ""
                elif found:
                    found[-1] = (found[-1][0] + text).strip(), found[-1][1]
                else:
                    stray += text
        last = Break.PARAGRAPH if after.kind is Kind.PARAGRAPH else Break.SCENE
        for index, (text, its_voice) in enumerate(found, 1):
            if index < len(found):
                yield text, its_voice, Break.SENTENCE if ends_sentence(text) else Break.CLAUSE
            else:
                yield text, its_voice, Break.HEADING if block.kind is Kind.HEADING else last


def _sentences(paragraph: str, language: str, lexicon: Lexicon) -> Iterator[str]:
    """Verse runs on to the end of its sentence, but is parted at a row's end rather than within one."""
    text = paragraph.replace("\n", " ")
    ends = {*sentence_ends(text, load_language(language)), len(text)} - lexicon.insides(text)
    rows = {row.start() for row in regex.finditer(r"\n(?!\p{Ll})", paragraph)}
    cuts, start = sorted(ends | rows), 0
    for cut, following in zip(cuts, [*cuts[1:], len(text)], strict=True):
        is_label = cut < len(text) and not start and _LABEL.fullmatch(text, 0, cut)
        if not is_label and (cut in ends or following - start > MAX_CHARS):
            yield text[start:cut]
            start = cut


def _heading_lexicon(heading: str) -> Lexicon:
    """Only in a heading is an opening "I." sure to be a number, and not a name's initial."""
    match = _ROMAN_OPENING.match(heading)
    return Lexicon((Entry(match[0], f"{roman_value(match[1])}{match[2]}"),) if match else ())
