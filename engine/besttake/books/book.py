"""A parsed book, with its chapters and lines, and the names of the files that it is rendered to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import regex

from besttake.books.parse.sections import Section
from besttake.job import Pauses
from besttake.text.document import Omission
from besttake.text.duration import spoken_seconds
from besttake.text.layout import run_on
from besttake.text.lines import Line

HEAD_S, TAIL_S = 1.0, 1.5
"""Room tone at a chapter's two ends, within what ACX asks for."""
SAMPLE_S = 60


class Break(StrEnum):
    """The kind of pause after a line. The values are the names of the job's pause settings."""

    CLAUSE = "clause_s"
    SENTENCE = "sentence_s"
    PARAGRAPH = "paragraph_s"
    HEADING = "heading_s"
    SCENE = "scene_s"

    def seconds(self, pauses: Pauses) -> float:
        return getattr(pauses, self.value)


@dataclass(frozen=True)
class Chapter:
    number: int
    """Its position in the whole book, whichever chapters are selected. So are its lines' numbers."""
    title: str
    lines: Sequence[Line]
    """A book's line is a heading, a sentence, or the part of a sentence that one voice speaks."""
    breaks: Sequence[Break]

    @property
    def text(self) -> str:
        paragraphs = [""]
        for line, break_ in zip(self.lines, self.breaks, strict=True):
            paragraphs[-1] = run_on(paragraphs[-1], line.text)
            paragraphs += [] if break_ in (Break.CLAUSE, Break.SENTENCE) else [""]
        return "\n".join(paragraphs).rstrip()

    def seconds(self, pauses: Pauses) -> float:
        """Its estimated length, for an average reader."""
        spoken_s = sum(spoken_seconds(line.text) for line in self.lines)
        return HEAD_S + spoken_s + sum(each.seconds(pauses) for each in self.breaks[:-1]) + TAIL_S


@dataclass(frozen=True)
class Book:
    name: str
    """The stem of the book's file, which names the output files."""
    title: str
    author: str
    language: str
    date: str
    description: str
    cover: bytes
    """A JPEG."""
    chapters: Sequence[Chapter]
    """The chapters that the job selects."""
    all_chapters: Sequence[Chapter]
    omissions: Mapping[Omission, Sequence[str]]
    """The passages of the whole book that are not spoken, by reason."""
    notices: Sequence[str]
    """Messages about what had to be guessed or generated, such as its language or its cover."""
    language_notice: str | None
    """The one among them that says that its language was guessed."""
    language_error: str | None
    """A message, if the text does not look like the language that the book states."""
    sections: Sequence[Section]
    """What the chapters were split from, and a script is written from."""
    cover_source: bytes | None
    """The picture that `cover` was made from, unless that is a title card."""
    voices: Mapping[str, Path]
    """The dialogue voice and a script's own voices, by the names that tags use."""
    lexicon: Path | None
    """The job's, or else a script's own."""
    is_script: bool

    def seconds(self, pauses: Pauses) -> float:
        return sum(chapter.seconds(pauses) for chapter in self.chapters)

    def with_chapters(self, numbers: Collection[int | None]) -> "Book":
        return replace(self, chapters=[chapter for chapter in self.all_chapters if chapter.number in numbers])

    def sample(self, pauses: Pauses) -> "Book":
        """The first minute of the first chapter that lasts two, which skips a title page."""
        chapter = max(self.chapters, key=lambda each: min(each.seconds(pauses), 2 * SAMPLE_S))
        count, seconds = 0, 0.0
        while count < len(chapter.lines) and seconds < SAMPLE_S:
            seconds += spoken_seconds(chapter.lines[count].text) + chapter.breaks[count].seconds(pauses)
            count += 1
        return replace(
            self, chapters=[replace(chapter, lines=chapter.lines[:count], breaks=chapter.breaks[:count])]
        )


def book_file(book: Book, suffix: str) -> str:
    return f"{book.name}.{suffix}"


def chapter_file(book: Book, chapter: Chapter, part: int = 1) -> str:
    """Its path in the output folder. Names sort in the book's order, a long chapter's parts included."""
    digits = max(3, len(str(book.chapters[-1].number)))
    words = "-".join(regex.findall(r"\w+", regex.sub("['’]", "", chapter.title.lower())))[:48].strip("-")
    return (
        f"chapters/{chapter.number:0{digits}}-{words or 'chapter'}{f'_part{part:02}' if part > 1 else ''}.mp3"
    )


def sample_file(book: Book) -> str:
    return f"{book.name}-sample.mp3"


def whole_files(book: Book) -> list[str]:
    """The files that span all the chapters."""
    return [book_file(book, suffix) for suffix in ("m4b", "srt", "vtt")]


def book_files(book: Book) -> list[str]:
    return whole_files(book) + [chapter_file(book, chapter) for chapter in book.chapters]
