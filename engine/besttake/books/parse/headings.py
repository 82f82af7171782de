"""Find the headings of a book that marks them only by their look: large, bold or centred."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import regex

from besttake.text.document import Block, BlockKind
from besttake.text.layout import BARE_NUMBER, CHAPTER, PART, SECTION, named_level

_MAX_TITLE_CHARS = 150
_SENTENCE = regex.compile(r"""(?s).*(\p{Ll} \p{Ll}+\.|[,;:，。]|[.!?,]["”’»])|[\p{Ll}—–].*""")
_LABEL = regex.compile(r"\w+\s+[\w-]+[.:]?|第\w{1,8}")
LARGE = 1.15
"""The least size of a heading that stands out by size alone, as a multiple of the text's."""


def could_be_heading(text: str) -> bool:
    is_short = len(text) <= _MAX_TITLE_CHARS and any(map(str.isalnum, text))
    return is_short and bool(named_level(" ".join(text.split())) or not _SENTENCE.fullmatch(text))


def mark_headings(blocks: Sequence[Block], prominent: Mapping[int, float]) -> list[Block]:
    """`prominent` has the size of each paragraph that stands out, relative to the text's, by its `id`."""
    read = [block for block in blocks if block.is_read]
    sizes = {
        id(block): round(prominent[id(block)], 1)
        for block in read
        if id(block) in prominent and not block.level and could_be_heading(block.text)
    }
    names = {id(block): named_level(" ".join(block.text.split())) for block in read}
    styled = [block for block in read if block.level]
    named = [block for block in read if names[id(block)] == CHAPTER and not block.level and _is_label(block)]
    if len(styled) > 1:
        # Styles that are used for a few other headings do not hide chapters that were formatted by hand.
        named = [block for block in named if id(block) in sizes]
        if len(named) > len(styled):
            for block in named:
                _promote(block, min(each.level for each in styled))
    elif len(named) > 1:
        _mark_by_name(read, named, names, sizes)
    else:
        _mark_by_size(read, sizes)
    demote_title_page(blocks)
    return _with_titles_joined(blocks, sizes)


def demote_title_page(blocks: Sequence[Block]) -> None:
    """If the top level is used only at the very start, as for a repeated title, keep one such heading."""
    read = [block for block in blocks if block.is_read]
    headings = [block for block in read if block.level]
    top = min((block.level for block in headings), default=0)
    *repeats, last = [at for at, block in enumerate(read) if block.level == top] or [0]
    is_early = sum(len(block.text) for block in read[:last]) < sum(len(block.text) for block in read) / 20
    is_named = any(named_level(read[at].text) for at in (*repeats, last)) if read else False
    if repeats and is_early and not is_named and sum(block.level > top for block in read[last:]) > 2:
        for block in read[:last]:
            block.kind, block.level = BlockKind.PARAGRAPH, 0


def _is_label(block: Block) -> bool:
    """Whether it has a number, as "Chapter 2" has and "Preface" has not."""
    return bool(regex.match(r"\S+\s+\w|第", block.text))


def _mark_by_name(
    read: Sequence[Block], named: Sequence[Block], names: Mapping[int, int], sizes: Mapping[int, float]
) -> None:
    """Whatever is as large as the headings that say "Chapter" starts a chapter too."""
    looks = Counter(sizes.get(id(block), 0) for block in named)
    usual = looks.most_common(1)[0][0]
    for block in (block for block in read if not block.level):
        size = sizes.get(id(block), 0)
        if names[id(block)] and (size or not usual):
            _promote(block, names[id(block)])
        elif size >= LARGE:
            _promote(block, CHAPTER if size >= usual >= LARGE else SECTION)


def _mark_by_size(read: Sequence[Block], sizes: Mapping[int, float]) -> None:
    """Each size is a level. One that is found only on the title page is below them all."""
    before_text = {id(block) for block, after in pairwise(read) if id(after) not in sizes}
    places: dict[float, list[int]] = {}
    for at, block in enumerate(read):
        if (size := sizes.get(id(block))) and (size >= LARGE or id(block) in before_text):
            places.setdefault(size, []).append(at)
    start = next((at for at, block in enumerate(read) if len(block.text) > _MAX_TITLE_CHARS), 0)
    levels = sorted((size for size, found in places.items() if found[-1] >= start - 1), reverse=True)
    for size, found in places.items():
        is_common = len(found) > len(read) / 2 and size < LARGE
        for at in () if is_common else found:
            if size in levels:
                _promote(read[at], levels.index(size) + CHAPTER)
            elif at == 0 and size == max(places):
                _promote(read[at], PART)


def _promote(block: Block, level: int) -> None:
    block.kind, block.level, block.text = BlockKind.HEADING, level, " ".join(block.text.split())


def _with_titles_joined(blocks: Sequence[Block], sizes: Mapping[int, float]) -> list[Block]:
    """A heading that is only "Chapter 2" takes the title that stands out below it."""
    joined = set()
    for block, after in pairwise(block for block in blocks if not block.omission):
        is_label = BARE_NUMBER.fullmatch(block.text) or (
            _LABEL.fullmatch(block.text) and named_level(block.text)
        )
        is_title = id(after) in sizes and not (named_level(after.text) or BARE_NUMBER.fullmatch(after.text))
        if block.level and is_label and is_title:
            block.text += f"{'' if block.text[-1] in '.:' else '.'} {' '.join(after.text.split())}"
            joined.add(id(after))
    return [block for block in blocks if id(block) not in joined]
