"""Divide a document into sections: each chapter's title and blocks, before they are split into lines."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from besttake.books.parse.voice_tags import VOICE_TAG
from besttake.text.document import Block, BlockKind
from besttake.text.layout import BARE_NUMBER, CHAPTER, PART, named_level, run_on
from besttake.text.spoken.characters import drop_escapes
from besttake.text.spoken.ordinals import roman_value

INVISIBLE = regex.compile(r"[\u00ad\u200b\u2060\ufeff\x00-\x08\x0b-\x1f\x7f]")


@dataclass
class PlacedBlock(Block):
    position: int = 0
    """Its index among the document's blocks or, in a script, its row."""


@dataclass(frozen=True)
class Section:
    title: str
    """Empty for what comes before the first chapter."""
    blocks: Sequence[PlacedBlock]
    """With those that are omitted, where they stood."""

    @property
    def has_lines(self) -> bool:
        """One that has none is not a chapter."""
        texts = (VOICE_TAG.sub("", block.text) for block in self.blocks if block.is_read)
        return any(char.isalnum() for text in texts for char in text)


def make_sections(blocks: Sequence[Block]) -> list[Section]:
    placed = [PlacedBlock(**vars(block), position=at) for at, block in enumerate(blocks)]
    for block in placed:
        block.text = clean_text(drop_escapes(block.text))
    divided = _divide(_cleaned(placed))
    starts = [start for _, start, _ in divided]
    for block in (block for block in placed if block.omission and block.text):
        divided[bisect_right(starts, block.position) - 1][2].append(block)
    return [
        Section(chapter_title(title), sorted(own, key=lambda block: block.position))
        for title, _, own in divided
    ]


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text)).strip()


def chapter_title(heading: str) -> str:
    return " ".join(VOICE_TAG.sub("", clean_text(heading)).split())


def _cleaned(blocks: Sequence[PlacedBlock]) -> list[PlacedBlock]:
    """The blocks that are not omitted, with sentences that a page break had split joined again."""
    cleaned: list[PlacedBlock] = []
    for block in (block for block in blocks if not block.omission):
        last = cleaned[-1] if cleaned else Block(BlockKind.SCENE_BREAK)
        if block.is_read and not any(map(str.isalnum, block.text)):
            cleaned += [PlacedBlock(BlockKind.SCENE_BREAK, position=block.position)] if block.text else []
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


def _divide(blocks: Sequence[PlacedBlock]) -> list[tuple[str, int, list[PlacedBlock]]]:
    """Each chapter's title, first position and blocks, by the contents if usable, and else by headings."""
    start = _catch_all_entry(blocks)
    is_listed = start is None and any(block.kind is BlockKind.CHAPTER for block in blocks)
    levels = 0 if is_listed else _chapter_levels(_with_headings(blocks, is_numbered=start is not None))
    sections: list[tuple[str, int, list[PlacedBlock]]] = [("", 0, [])]
    for at, block in enumerate(blocks):
        current = sections[-1][2]
        if block.kind is BlockKind.CHAPTER:
            # An entry may lead to the first paragraph, and so to just after its own heading.
            is_late = (
                len(current) > 1
                and current[-1].kind is BlockKind.HEADING
                and current[-2].kind is not BlockKind.HEADING
            )
            is_late &= [each.kind for each in blocks[at + 1 : at + 2]] == [BlockKind.PARAGRAPH]
            opening = [current.pop()] if is_late else []
            position = (*opening, block)[0].position
            if at != start:
                sections.append((block.text, position, opening))
            elif first := next((each for each in (*opening, *blocks[at + 1 : at + 2]) if each.level), None):
                sections.append((first.text, position, opening))
            elif current and not levels:
                sections.append(("", position, opening))
        elif block.kind is BlockKind.HEADING and block.level <= levels:
            sections.append((block.text, block.position, [block]))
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
