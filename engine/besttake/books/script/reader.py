"""Read a script into sections. Its rows say what they are, so nothing is guessed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import regex

from besttake.books.parse.sections import INVISIBLE, PlacedBlock, Section, chapter_title, clean_text
from besttake.books.script.front_matter import FrontMatter, is_script, read_front_matter
from besttake.books.script.syntax import ALMOST_TAG, HEADING, RULE, unescape
from besttake.errors import InputError
from besttake.text.document import BlockKind, Omission, check_length
from besttake.text.readers.files import read_text

SUFFIXES = (".md", ".markdown")
_TOKEN = regex.compile(r"(?s)[^\\<\n]+|\\[^\n]?|<!--(?P<comment>.*?)(?P<end>-->|(?<!\\)<!--|\Z)|.")
_LAST_ROW_END = regex.compile(r"(?<!\\)(?:\\\\)*\K\\\Z")
"""What is left when the last row of a verse is deleted."""


@dataclass(frozen=True)
class Script:
    front: FrontMatter
    sections: Sequence[Section]


class _Row(NamedTuple):
    number: int
    text: str
    """Without its comments."""
    comments: list[str]


def script_text(path: Path, encoding: str | None) -> str | None:
    """The file's content, if it is a script. Any fault in another file is for its own reader to name."""
    if path.is_file() and path.suffix.lower() in (*SUFFIXES, ".txt", ""):
        with suppress(InputError):
            content = read_text(path, encoding).content
            return content if is_script(content) else None
    return None


def read_script(path: Path, content: str) -> Script:
    front, start = read_front_matter(path, content)
    rows = _rows(path, INVISIBLE.sub("", content[start:]), first=content.count("\n", 0, start) + 1)
    sections: list[tuple[str, list[PlacedBlock]]] = [("", [])]
    for block, is_silent in _blocks(path, rows):
        if block.level == 1 and not block.omission:
            sections.append((chapter_title(block.text), []))
        if not is_silent:
            is_cue = front.subtitles and block.kind is BlockKind.PARAGRAPH
            sections[-1][1].append(replace(block, is_cue=is_cue))
    check_length(path, sum(len(block.text) for _, blocks in sections for block in blocks if block.is_read))
    return Script(front, [Section(*each) for each in sections])


def _rows(path: Path, body: str, first: int) -> Iterator[_Row]:
    start = number = first
    pieces: list[str] = []
    comments: list[str] = []
    for token in _TOKEN.finditer(f"{body}\n"):
        if token[0] == "\n":
            yield _Row(start, "".join(pieces), comments)
            start = number = number + 1
            pieces, comments = [], []
        elif token["comment"] is None:
            has_gap = comments and pieces and pieces[-1].endswith(" ")
            pieces.append(token[0].lstrip(" ") if has_gap else token[0])
        elif token["end"] == "-->":
            comments.append(token["comment"].strip())
            number += token[0].count("\n")
        else:
            where = "before the next one opens" if token["end"] else "at all"
            raise InputError(f"{path}:{number}: this comment is not closed {where}. Add -->, or remove <!--.")


def _blocks(path: Path, rows: Iterator[_Row]) -> Iterator[tuple[PlacedBlock, bool]]:
    """Each with whether it is only a chapter's title. A row that is all comment ends no paragraph."""
    paragraph: list[_Row] = []
    comments: list[PlacedBlock] = []
    for row in (*rows, _Row(0, "", [])):
        if tag := ALMOST_TAG.search(row.text):
            written = row.text[tag.start() :].partition("]")
            raise InputError(
                f"{path}:{row.number}: {''.join(written[:2])[:40]!r} is not a voice tag. "
                r"Write [voice:NAME] or [/voice], or \[ to have it read."
            )
        heading, is_rule = HEADING.fullmatch(row.text), RULE.fullmatch(row.text)
        if is_rule and is_rule[1] == "=" and len(paragraph) == 1:
            above = paragraph.pop()
            heading, row = HEADING.fullmatch(f"# {above.text}"), row._replace(number=above.number)
        if heading or is_rule or not (row.text.strip() or row.comments):
            if paragraph:
                text = _LAST_ROW_END.sub("", "\n".join(each.text for each in paragraph).strip())
                yield _paragraph(text, paragraph[0].number), False
            yield from ((each, False) for each in comments)
            paragraph, comments = [], []
        if heading:
            is_silent = bool(heading["silent"])
            if (is_silent and heading["signs"] != "#") or not (is_silent or heading["text"]):
                raise InputError(
                    f"{path}:{row.number}: write a heading as # Title, as # Title {{.silent}} or as ## Title."
                )
            yield _heading(heading, row.number), is_silent
        elif is_rule:
            yield PlacedBlock(BlockKind.SCENE_BREAK, position=row.number), False
        elif row.text.strip():
            paragraph.append(row)
        comments += (_comment(each, row.number) for each in row.comments if each)


def _heading(match: regex.Match[str], row: int) -> PlacedBlock:
    text = clean_text(unescape(match["text"].strip()))
    return PlacedBlock(BlockKind.HEADING, text, len(match["signs"]), position=row)


def _paragraph(written: str, row: int) -> PlacedBlock:
    """One with nothing to say, such as an ornament, is a scene break."""
    text = clean_text(unescape(written))
    if not any(map(str.isalnum, text)):
        return PlacedBlock(BlockKind.SCENE_BREAK, position=row)
    return PlacedBlock(BlockKind.PARAGRAPH, text, position=row)


def _comment(written: str, row: int) -> PlacedBlock:
    if heading := HEADING.fullmatch(written):
        return replace(_heading(heading, row), omission=Omission.COMMENT)
    text = clean_text(unescape(written))
    return PlacedBlock(BlockKind.PARAGRAPH, text, omission=Omission.COMMENT, position=row)
