"""What every format is parsed into: blocks of text in reading order, each spoken or omitted with a reason."""

from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from pathlib import Path

from besttake import limits
from besttake.errors import InputError


class BlockKind(Enum):
    CHAPTER = auto()
    """A chapter's start according to the table of contents. Its text is the title, and is not spoken."""
    HEADING = auto()
    PARAGRAPH = auto()
    SCENE_BREAK = auto()


class Omission(StrEnum):
    """Why something is not read. The values are what `--dry-run` shows."""

    NOTE = "notes"
    NOTE_MARKER = "note markers"
    PAGE_NUMBER = "page and line numbers"
    RUNNING_HEAD = "running heads and feet"
    SIDEWAYS = "stamps and labels set at an angle"
    GARBLED = "pages whose letters cannot be decoded"
    EMBEDDED = "embedded files"
    SITE = "passages of the site around the page"
    CONTENTS = "contents and index entries"
    HIDDEN = "hidden passages"
    PICTURE = "pictures' placeholders"
    DESCRIPTION = "pictures' descriptions"
    CAPTION = "captions"
    PICTURE_PAGE = "pages that are only a picture, or blank"
    STRUCK = "struck-out passages"
    FORMULA = "formulas that cannot be said"
    FALLBACK = "fallbacks for other content"
    RUBY = "ruby readings"
    COMMENT = "comments"
    DEFINITION = "links' definitions"
    FRONT_MATTER = "unused fields of front matter"
    NOT_LINEAR = "passages outside the reading order"
    LICENCE = "passages of Project Gutenberg's header and licence"
    CREDITS = "producers' credits"


PICTURE_OMISSIONS = frozenset((Omission.DESCRIPTION, Omission.CAPTION, Omission.PICTURE_PAGE))


@dataclass
class Block:
    kind: BlockKind
    text: str = ""
    """Line feeds separate the rows of verse."""
    level: int = 0
    """A heading's level, from 1."""
    omission: Omission | None = None
    is_link: bool = False
    """Whether it is mostly links to elsewhere in the book."""
    file: str = ""
    is_cue: bool = False
    """A subtitle's cue is one line, wherever its sentences end."""
    row: int = field(default=0, compare=False)
    """The row of a web page at which it starts, for messages."""

    @property
    def is_read(self) -> bool:
        return self.kind in (BlockKind.HEADING, BlockKind.PARAGRAPH) and not self.omission


@dataclass
class Document:
    blocks: list[Block]
    title: str = ""
    authors: list[str] = field(default_factory=list)
    language: str = ""
    date: str = ""
    description: str = ""
    cover: bytes | None = None
    notices: list[str] = field(default_factory=list)
    """Messages about text that may be missing, such as that of scanned pages."""


def check_length(path: Path, chars: int) -> None:
    if chars > limits.BOOK_CHARS:
        raise InputError(
            f"{path}: over the limit of {limits.BOOK_CHARS:,} characters. Split it into volumes."
        )
