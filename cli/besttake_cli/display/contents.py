"""What `book --dry-run` prints."""

from collections.abc import Callable

import typer
from tqdm import tqdm

from besttake.books.book import Book
from besttake.books.parse.document import Omission
from besttake.job import Job
from besttake.plan.estimates import book_seconds
from besttake_cli.display.terminal import counted, print_json, print_table, printable

EXAMPLE_CHARS = 50


def print_chapters(book: Book, job: Job, json: bool) -> None:
    if json:
        for chapter in book.chapters:
            sizes = {"lines": len(chapter.lines), "seconds_estimated": round(book_seconds([chapter], job))}
            print_json({"chapter": chapter.number, "title": chapter.title, "text": chapter.text} | sizes)
        return
    rows = (
        [
            str(each.number),
            each.title,
            f"{len(each.lines):,}",
            tqdm.format_interval(book_seconds([each], job)),
        ]
        for each in book.chapters
    )
    print_table(["chapter", "title", "lines", "length"], rows)


def describe_book(book: Book, job: Job, show: Callable[[str], None]) -> None:
    by = f", by {book.author}" if book.author else ""
    length = tqdm.format_interval(book_seconds(book.chapters, job))
    show(
        printable(
            f"{book.title}{by} ({book.language}): {counted(len(book.chapters), 'chapter')}, about {length}."
        )
    )
    for omission, texts in book.omissions.items():
        example = texts[0] if len(texts[0]) <= EXAMPLE_CHARS else f"{texts[0][:EXAMPLE_CHARS]}..."
        words = counted(sum(len(text.split()) for text in texts), "word")
        way_in = " --notes has them read." if omission is Omission.NOTE else ""
        show(f'Left out: {omission} ({len(texts):,}, in {words}), such as "{printable(example)}".{way_in}')
    if not book.omissions:
        show("Nothing is left out.")


def print_omissions(book: Book, json: bool) -> None:
    for omission, texts in book.omissions.items():
        if not json:
            typer.echo(f"\n{omission[0].upper()}{omission[1:]}:")
        for text in texts:
            if json:
                print_json({"left_out": omission, "text": text})
            else:
                typer.echo(f"  {printable(text)}")
