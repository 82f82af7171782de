"""Split a document into chapters, and those into lines."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import regex

from besttake.books.book import Break, Chapter
from besttake.books.parse.document import Block, BlockKind
from besttake.books.parse.layout import BARE_NUMBER, CHAPTER, PART, ends_sentence, named_level, run_on
from besttake.text.chunks import MAX_CHARS
from besttake.text.languages import load_language
from besttake.text.lexicon import Lexicon, LexiconEntry
from besttake.text.lines import Line
from besttake.text.sentences import sentence_ends
from besttake.text.spoken.characters import drop_escapes
from besttake.text.spoken.ordinals import roman_value

_VOICE_TAG = regex.compile(r"(?i)\[\s*(?:voice\s*:\s*([^\[\]]+?)|/\s*voice)\s*\]")
# A quotation mark that is just outside a passage goes with it.
_QUOTED_TAG = regex.compile(
    r"""(?i)(?|((?<!\S)[“‘«„"']+)(\[\s*voice\s*:[^\[\]]+\])|(\[\s*/\s*voice\s*\])([\p{Pf}"',.!?]+))"""
)
_LABEL = regex.compile(r"\W*(\d+|\p{L}|[IVXivx]+)\.")
_ROMAN_OPENING = regex.compile(r"([IVXL]{1,7})(\s*[.:—–]\s*\w+|\.?$)")
_INVISIBLE = regex.compile(r"[\u00ad\u200b\u2060\ufeff\x00-\x08\x0b-\x1f\x7f]")


def make_chapters(
    blocks: Sequence[Block], title: str, path: Path, language: str, lexicon: Lexicon
) -> list[Chapter]:
    """`title` is for what comes before the first chapter. Chapters with nothing to read are not counted."""
    chapters: list[Chapter] = []
    count = 0
    for heading, section in _sections(_cleaned(blocks)):
        pieces = list(_pieces(section, language, lexicon))
        lines = []
        for number, (text, voice, break_) in enumerate(pieces, count + 1):
            place = f"{path}: chapter {len(chapters) + 1}, line {number}"
            own = _heading_lexicon(text) if break_ is Break.HEADING else Lexicon()
            lines.append(Line(number, text, place, None, voice, language, path.parent, own))
        if lines:
            count += len(lines)
            name = " ".join(_VOICE_TAG.sub("", _INVISIBLE.sub("", heading or title)).split())
            chapters.append(Chapter(len(chapters) + 1, name, lines, [break_ for _, _, break_ in pieces]))
    return chapters


def _cleaned(blocks: Sequence[Block]) -> list[Block]:
    """The blocks that are not omitted, with sentences that a page break had split joined again."""
    cleaned: list[Block] = []
    for block in (block for block in blocks if not block.omission):
        block = replace(
            block, text=unicodedata.normalize("NFC", _INVISIBLE.sub("", drop_escapes(block.text))).strip()
        )
        last = cleaned[-1] if cleaned else Block(BlockKind.SCENE_BREAK)
        if block.is_read and not any(map(str.isalnum, block.text)):
            cleaned += [Block(BlockKind.SCENE_BREAK)] if block.text else []
        elif (
            last.kind is block.kind is BlockKind.PARAGRAPH
            and not block.is_cue
            and _is_split_sentence(last.text, block.text)
        ):
            last.text = last.text[:-1] + block.text if last.text[-1] == "-" else run_on(last.text, block.text)
        else:
            cleaned.append(block)
    return cleaned


def _is_split_sentence(before: str, after: str) -> bool:
    # The items of a list may also lack capitals and stops, but are short.
    return after[0].islower() and len(before) > 40 and bool(regex.search(r"(\p{L}-?|,)$", before[-2:]))


def _sections(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Each chapter's title and blocks, by the table of contents if that is usable, and else by headings."""
    start = _catch_all_entry(blocks)
    is_listed = start is None and any(block.kind is BlockKind.CHAPTER for block in blocks)
    levels = 0 if is_listed else _chapter_levels(_with_headings(blocks, is_numbered=start is not None))
    sections: list[tuple[str, list[Block]]] = [("", [])]
    for at, block in enumerate(blocks):
        current = sections[-1][1]
        if block.kind is BlockKind.CHAPTER:
            # An entry may lead to the first paragraph, and so to just after its own heading.
            is_late = (
                len(current) > 1
                and current[-1].kind is BlockKind.HEADING
                and current[-2].kind is not BlockKind.HEADING
            )
            is_late &= [each.kind for each in blocks[at + 1 : at + 2]] == [BlockKind.PARAGRAPH]
            opening = [current.pop()] if is_late else []
            if at != start:
                sections.append((block.text, opening))
            elif first := next((each for each in (*opening, *blocks[at + 1 : at + 2]) if each.level), None):
                sections.append((first.text, opening))
            elif current and not levels:
                sections.append(("", opening))
        elif block.kind is BlockKind.HEADING and block.level <= levels:
            sections.append((block.text, [block]))
        else:
            current.append(block)
    return sections


def _catch_all_entry(blocks: Sequence[Block]) -> int | None:
    """The index of a contents entry such as "Start", which a converter adds for the whole book.

    In any language, it covers most of the text under a title that the text does not have.
    """
    starts = [at for at, block in enumerate(blocks) if block.kind is BlockKind.CHAPTER]
    held = {start: blocks[start + 1 : end] for start, end in pairwise([*starts, len(blocks)])}
    sizes = {start: sum(len(block.text) for block in section) for start, section in held.items()}
    start = max(sizes, key=sizes.__getitem__, default=None)
    if start is None or sizes[start] <= sum(sizes.values()) / 2:
        return None
    title, section = blocks[start].text, held[start]
    is_alone = sizes[start] == sum(sizes.values())
    headings = [
        block
        for block in section
        if block.level or named_level(block.text) or BARE_NUMBER.fullmatch(block.text)
    ]
    if len(starts) == 1 and len(headings) > 1:
        return start
    if sum(named_level(block.text) == CHAPTER for block in headings) > 1 and (
        is_alone or not named_level(title)
    ):
        return start
    own, *openings = (
        set(regex.findall(r"\w+", block.text.casefold()))
        for block in (blocks[start], section[0], *headings[:2])
    )
    is_in_text = any(
        each and (each <= own or own <= each) for each in openings if len(each) <= 2 * len(own) + 4
    )
    is_numbered = named_level(title) or BARE_NUMBER.fullmatch(title) or any(map(str.isdigit, title))
    return (
        start
        if (is_alone or len(headings) > 1 or section[0].level) and not (is_in_text or is_numbered)
        else None
    )


def _with_headings(blocks: Sequence[Block], is_numbered: bool) -> Sequence[Block]:
    """Promote paragraphs such as "Chapter 2" to headings, if the book has hardly any in its markup.

    With `is_numbered`, numbers that stand alone and count up from 1 are promoted too.
    """
    if sum(block.kind is BlockKind.HEADING for block in blocks) > 1:
        return blocks
    count = 0
    for block in (block for block in blocks if block.is_read):
        if level := named_level(block.text):
            block.kind, block.level = BlockKind.HEADING, level
        elif is_numbered and BARE_NUMBER.fullmatch(block.text):
            number = block.text.rstrip(".")
            if (int(number) if number.isdigit() else roman_value(number)) == count + 1:
                block.kind, block.level, count = BlockKind.HEADING, CHAPTER, count + 1
    return blocks


def _chapter_levels(blocks: Sequence[Block]) -> int:
    """The deepest heading level that starts a chapter.

    That is the level whose headings say "chapter", or else the first level that recurs below any parts.
    """
    headings = [block for block in blocks if block.kind is BlockKind.HEADING]
    counts = Counter(block.level for block in headings)
    if not (recurring := sorted(level for level, count in counts.items() if count > 1)):
        return max(counts, default=0)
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
    """Each line's text, voice and following break. A voice tag holds until the next, or the chapter's end."""
    voice: str | None = None
    for block, after in zip(blocks, [*blocks[1:], Block(BlockKind.PARAGRAPH)], strict=False):
        found: list[tuple[str, str | None]] = []
        stray = ""
        for index, part in enumerate(_VOICE_TAG.split(_QUOTED_TAG.sub(r"\2\1", block.text))):
            if index % 2:
                voice = part
                continue
            for text in (
                [part]
                if block.kind is BlockKind.HEADING or block.is_cue
                else _sentences(part, language, lexicon)
            ):
                if any(map(str.isalnum, text)):
                    found.append(((stray + text).strip(), voice))
                    stray = ""
                elif found:
                    found[-1] = (found[-1][0] + text).strip(), found[-1][1]
                else:
                    stray += text
        last = Break.PARAGRAPH if after.kind is BlockKind.PARAGRAPH else Break.SCENE
        for index, (text, its_voice) in enumerate(found, 1):
            if index < len(found) or (block.is_cue and last is Break.PARAGRAPH and not ends_sentence(text)):
                yield text, its_voice, Break.SENTENCE if ends_sentence(text) else Break.CLAUSE
            else:
                yield text, its_voice, Break.HEADING if block.kind is BlockKind.HEADING else last


def _sentences(paragraph: str, language: str, lexicon: Lexicon) -> Iterator[str]:
    """Split a paragraph into sentences. A long sentence of verse is also split at the ends of its rows."""
    text = paragraph.replace("\n", " ")
    ends = {*sentence_ends(text, load_language(language)), len(text)} - lexicon.inner_offsets(text)
    rows = {row.start() for row in regex.finditer(r"\n(?!\p{Ll})", paragraph)}
    cuts, start = sorted(ends | rows), 0
    for cut, following in zip(cuts, [*cuts[1:], len(text)], strict=True):
        is_label = cut < len(text) and not start and _LABEL.fullmatch(text, 0, cut)
        if not is_label and (cut in ends or following - start > MAX_CHARS):
            yield text[start:cut]
            start = cut


def _heading_lexicon(heading: str) -> Lexicon:
    """A lexicon that reads a heading's opening "I." as a number. Elsewhere it could be an initial."""
    match = _ROMAN_OPENING.match(heading)
    return Lexicon((LexiconEntry(match[0], f"{roman_value(match[1])}{match[2]}"),) if match else ())
