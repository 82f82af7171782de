"""Read a job's book, whatever its format, and choose its chapters."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import regex

from besttake import limits
from besttake.books.book import Book, Chapter
from besttake.books.parse.chapters import make_chapters
from besttake.books.parse.draft import Block, Draft, Kind, Omission
from besttake.books.parse.headings import named_level
from besttake.books.parse.language import choose_language
from besttake.books.parse.plain import read_plain
from besttake.books.parse.trimming import trim
from besttake.errors import InputError
from besttake.job import Job
from besttake.text.readers.files import read_text
from besttake.text.readers.lexicon_file import read_lexicon
from besttake.text.readers.subtitles import is_subtitles, read_cues

_UNREAD = regex.compile(r"\.(pdf|mobi|azw\d?|kfx|docx?|odt|rtf|pages|fb2|djvu|x?html?|cb[rz])")


def read_book(job: Job) -> Book:
    from besttake.books.cover import make_cover

    path, asked = Path(job.book.file or ""), job.book
    draft = _read_draft(path, job.encoding)
    _check_length(path, sum(len(block.text) for block in draft.blocks))
    trim(draft.blocks)
    omissions = defaultdict(list)
    for block in draft.blocks:
        if block.omission is Omission.NOTE and asked.notes:
            block.omission = None
        elif block.omission:
            omissions[block.omission].append(block.text)
    read = [block for block in draft.blocks if block.is_read]
    language, remark, doubt = choose_language(job.language, draft.language, [block.text for block in read])
    name = unicodedata.normalize("NFC", path.resolve().stem if path.is_dir() else path.stem)
    name = name.encode(errors="replace").decode().replace("?", "_")
    tops = [block for block in read if block.kind is Kind.HEADING and block.level == 1]
    is_titled = len(tops) == 1 and tops[0] is read[0] and not named_level(tops[0].text)
    title = asked.title or draft.title or (tops[0].text if is_titled else name)
    if not (chapters := make_chapters(draft.blocks, title, path, language, read_lexicon(job.lexicon))):
        left_out = f" (left out: {'; '.join(omissions)})" if omissions else ""
        raise InputError(
            f"{path}: there is no text to read in it{left_out}. "
            "If its pages are pictures, they need OCR first."
        )
    author = asked.author or ", ".join(draft.authors)
    cover, cover_remark = make_cover(asked.cover, draft.cover, title, author)
    return Book(
        name=name,
        title=title,
        author=author,
        language=language,
        date=draft.date,
        description=draft.description,
        cover=cover,
        chapters=_chosen(chapters, asked.chapters),
        every_chapter=chapters,
        omissions=dict(omissions),
        remarks=list(filter(None, [remark, cover_remark])),
        doubt=doubt and f"{path}: {doubt}",
    )


def _read_draft(path: Path, encoding: str | None) -> Draft:
    """The readers of EPUB and Markdown are imported when needed, since their libraries load slowly."""
    suffix = path.suffix.lower()
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: no such file. Give an EPUB, Markdown or plain-text file.")
    if suffix == ".acsm":
        raise InputError(
            f"{path}: this is only a ticket for a book locked with DRM (Adobe). Use a DRM-free EPUB."
        )
    if _UNREAD.fullmatch(suffix):
        raise InputError(f"{path}: {suffix} books are not read. Convert it to EPUB, Markdown or plain text.")
    if path.is_dir() or suffix in (".epub", ".kepub", ".zip"):
        from besttake.books.parse.epub import read_epub

        return read_epub(path)
    file = read_text(path, encoding)
    _check_length(path, len(file.content))
    if is_subtitles(file, suffix):
        return Draft([Block(Kind.PARAGRAPH, text, is_cue=True) for _, text in read_cues(file)])
    if suffix in (".md", ".markdown"):
        from besttake.books.parse.markdown import read_markdown

        return read_markdown(path, file.content)
    return read_plain(file.rows)


def _check_length(path: Path, chars: int) -> None:
    if chars > limits.BOOK_CHARS:
        raise InputError(
            f"{path}: over the limit of {limits.BOOK_CHARS:,} characters. Split it into volumes."
        )


def _chosen(chapters: Sequence[Chapter], ranges: str | None) -> Sequence[Chapter]:
    if ranges is None:
        return chapters
    numbers: set[int] = set()
    for part in regex.split(r"[,; ]+", regex.sub(r"\s*(?:[-–—]|\.\.)\s*", "-", ranges).strip(",; ")):
        if not (match := regex.fullmatch(r"(?=.*\d)(\d{0,6})(?:(-)(\d{0,6}))?", part)):
            raise InputError(
                f"--chapters {ranges!r} is not a list of chapters. Give one such as 3, 1-4,7 or 10-."
            )
        first = int(match[1] or 1)
        last = int(match[3] or len(chapters)) if match[2] else first
        if not 1 <= first <= last <= len(chapters):
            raise InputError(
                f"--chapters {part}: the book has chapters 1 to {len(chapters)}. --dry-run lists them."
            )
        numbers.update(range(first, last + 1))
    return [chapter for chapter in chapters if chapter.number in numbers]
