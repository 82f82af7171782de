"""Split a book's sections into lines, which makes them chapters."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import regex

from besttake.books.book import Break, Chapter
from besttake.books.parse.sections import PlacedBlock, Section, chapter_title
from besttake.books.parse.voice_tags import split_at_tags
from besttake.text.document import Block, BlockKind
from besttake.text.layout import ends_sentence
from besttake.text.lexicon import Lexicon, LexiconEntry
from besttake.text.lines import Line
from besttake.text.paragraphs import split_paragraph
from besttake.text.spoken.ordinals import roman_value

_ROMAN_OPENING = regex.compile(r"([IVXL]{1,7})(\s*[.:—–]\s*\w+|\.?$)")


class _Piece(NamedTuple):
    text: str
    voice: str | None
    break_: Break
    position: int


def make_chapters(
    sections: Sequence[Section],
    title: str,
    path: Path,
    language: str,
    lexicon: Lexicon,
    voices: Mapping[str, Path],
    has_rows: bool,
) -> list[Chapter]:
    """`title` is for a section that has none, and `voices` has the recordings that tags stand for.

    With `has_rows`, the blocks' positions are rows of the file, and messages name them.
    """
    chapters: list[Chapter] = []
    recordings = {name.casefold(): str(file) for name, file in voices.items()}
    count = 0
    for section in (section for section in sections if section.has_lines):
        pieces = list(_pieces([block for block in section.blocks if not block.omission], language, lexicon))
        lines = []
        for number, (text, voice, break_, row) in enumerate(pieces, count + 1):
            place = f"{path}:{row}" if has_rows else f"{path}: chapter {len(chapters) + 1}, line {number}"
            own = _heading_lexicon(text) if break_ is Break.HEADING else Lexicon()
            voice = voice and recordings.get(voice.casefold(), voice)
            lines.append(Line(number, text, place, None, voice, language, path.parent, own))
        count += len(lines)
        name = section.title or chapter_title(title)
        chapters.append(Chapter(len(chapters) + 1, name, lines, [piece.break_ for piece in pieces]))
    return chapters


def _pieces(blocks: Sequence[PlacedBlock], language: str, lexicon: Lexicon) -> Iterator[_Piece]:
    """A voice tag holds until the next, or the chapter's end."""
    voice: str | None = None
    for block, after in zip(blocks, [*blocks[1:], Block(BlockKind.PARAGRAPH)], strict=False):
        found: list[tuple[str, str | None]] = []
        stray = ""
        for index, part in enumerate(split_at_tags(block.text)):
            if index % 2:
                voice = part
                continue
            for text in (
                [part]
                if block.kind is BlockKind.HEADING or block.is_cue
                else split_paragraph(part, language, lexicon)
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
                break_ = Break.SENTENCE if ends_sentence(text) else Break.CLAUSE
            else:
                break_ = Break.HEADING if block.kind is BlockKind.HEADING else last
            yield _Piece(text, its_voice, break_, block.position)


def _heading_lexicon(heading: str) -> Lexicon:
    """A lexicon that reads a heading's opening "I." as a number. Elsewhere it could be an initial."""
    match = _ROMAN_OPENING.match(heading)
    return Lexicon((LexiconEntry(match[0], f"{roman_value(match[1])}{match[2]}"),) if match else ())
