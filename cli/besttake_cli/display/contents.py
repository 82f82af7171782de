"""What `book --dry-run` prints."""

from collections.abc import Callable, Sequence

import typer
from tqdm import tqdm

from besttake.books.book import Book
from besttake.job import Job
from besttake.plan.estimates import book_seconds
from besttake.text.document import Omission
from besttake.text.hard_words import HardWord, find_hard_words, has_vocabulary
from besttake.text.readers.lexicon_file import read_lexicon
from besttake.text.written_words import blank_entries
from besttake_cli.display.terminal import counted, inform, print_json, print_table, printable

EXAMPLE_CHARS = 50
TOP_WORDS = 20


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


def print_top_words(book: Book, job: Job) -> None:
    """Every row is a lexicon's entry or comment, so that any of them can be pasted into one."""
    if words := _hard_words(book, job):
        typer.echo()
        _print_lexicon(words[:TOP_WORDS])
        if len(words) > TOP_WORDS:
            typer.echo(f"# --words prints all {len(words):,}, and nothing else.")


def print_all_words(book: Book, job: Job, json: bool) -> None:
    words = _hard_words(book, job)
    if not has_vocabulary(book.language):
        inform(f"Words cannot be listed in {book.language}. After a run, see the report for those it missed.")
    elif not words:
        inform("No word seems likely to be said wrongly.")
    elif json:
        for word, count in words:
            print_json({"word": word, "count": count})
    else:
        _print_lexicon(words)


def _hard_words(book: Book, job: Job) -> list[HardWord]:
    texts = (line.text for chapter in book.chapters for line in chapter.lines)
    return find_hard_words(texts, book.language, read_lexicon(book.lexicon))


def _print_lexicon(words: Sequence[HardWord]) -> None:
    typer.echo("# Words that may be said wrongly, and how often they occur. Save these rows for --lexicon,")
    typer.echo("# and write a respelling straight after any = sign. A blank entry changes nothing.")
    typer.echo("\n".join(blank_entries([(word, f"{count:,}") for word, count in words])))


def print_omissions(book: Book, json: bool) -> None:
    for omission, texts in book.omissions.items():
        if not json:
            typer.echo(f"\n{omission[0].upper()}{omission[1:]}:")
        for text in texts:
            if json:
                print_json({"left_out": omission, "text": text})
            else:
                typer.echo(f"  {printable(text)}")
