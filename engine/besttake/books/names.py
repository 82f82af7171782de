"""How a book's files are named, relative to the output folder."""

import regex

from besttake.books.book import Book, Chapter


def book_file(book: Book, suffix: str) -> str:
    return f"{book.name}.{suffix}"


def chapter_file(book: Book, chapter: Chapter, part: int = 1) -> str:
    """Names sort in the book's order, a long chapter's later parts included."""
    digits = max(3, len(str(book.chapters[-1].number)))
    words = "-".join(regex.findall(r"\w+", regex.sub("['’]", "", chapter.title.lower())))[:48].strip("-")
    return (
        f"chapters/{chapter.number:0{digits}}-{words or 'chapter'}{f'_part{part:02}' if part > 1 else ''}.mp3"
    )


def sample_file(book: Book) -> str:
    return f"{book.name}-sample.mp3"


def whole_files(book: Book) -> list[str]:
    """Those that span all the chapters."""
    return [book_file(book, suffix) for suffix in ("m4b", "srt", "vtt")]


def book_files(book: Book) -> list[str]:
    return whole_files(book) + [chapter_file(book, chapter) for chapter in book.chapters]
