"""Write a book's sections as a script."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from besttake.books.book import Book
from besttake.books.parse.sections import Section, chapter_title
from besttake.books.script.front_matter import FrontMatter, write_front_matter
from besttake.books.script.syntax import SCENE_BREAK, SILENT, escape
from besttake.text.document import Block, BlockKind, Omission


def write_script(book: Book, front: FrontMatter) -> str:
    """Only the chosen chapters are written. With all of them go the sections that were wholly left out."""
    chosen = {chapter.number for chapter in book.chapters}
    chapters = iter(book.all_chapters)
    parts = [write_front_matter(front)]
    for section in book.sections:
        if section.has_lines:
            if (chapter := next(chapters)).number in chosen:
                parts += _chapter(chapter.title, section.blocks)
        elif len(chosen) == len(book.all_chapters):
            parts += _unread(section)
    return "\n\n".join(parts) + "\n"


def _chapter(title: str, blocks: Sequence[Block]) -> Iterator[str]:
    at, first = next((at, block) for at, block in enumerate(blocks) if not block.omission)
    if first.kind is BlockKind.HEADING and chapter_title(first.text) == title:
        yield f"# {escape(first.text, is_heading=True)}"
        yield from _passages([*blocks[:at], *blocks[at + 1 :]])
    else:
        yield _silent_title(title)
        yield from _passages(blocks)


def _unread(section: Section) -> Iterator[str]:
    """It has its title, so that a passage that is brought back starts a chapter and joins no other."""
    if omitted := [block for block in section.blocks if block.omission]:
        yield from [_silent_title(section.title)] if section.title else []
        yield from _passages(omitted)


def _silent_title(title: str) -> str:
    return f"# {escape(title, is_heading=True)} {SILENT}"


def _passages(blocks: Sequence[Block]) -> Iterator[str]:
    for omission, run in groupby(blocks, lambda block: block.omission):
        if omission in (Omission.NOTE_MARKER, Omission.PAGE_NUMBER):
            signs = ", ".join(block.text for block in run)
            yield f"<!-- {escape(f'Left out: {omission}: {signs}')} -->"
            continue
        # The reason has a comment of its own, so that taking the signs off a passage leaves only its text.
        yield from [f"<!-- Left out: {omission} -->"] if omission not in (None, Omission.COMMENT) else []
        for block in run:
            yield f"<!-- {_markdown(block)} -->" if omission else _markdown(block)


def _markdown(block: Block) -> str:
    if block.kind is BlockKind.HEADING:
        return f"## {escape(block.text, is_heading=True)}"
    return SCENE_BREAK if block.kind is BlockKind.SCENE_BREAK else escape(block.text)
