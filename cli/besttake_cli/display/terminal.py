"""Results go to standard output, messages to standard error, and nothing else goes to either."""

import io
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

import typer

from besttake.models.library_logs import quieten_libraries


def prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    quieten_libraries()


def inform(message: str) -> None:
    # Looked up at each call, since the progress bar stands in for the stream while it is shown.
    sys.stderr.write(f"{message}\n")
    sys.stderr.flush()


def warn(message: str) -> None:
    inform(f"warning: {message}")


def print_error(message: str) -> None:
    inform(f"error: {message}")


def print_json(record: Mapping[str, object], file: TextIO | None = None) -> None:
    typer.echo(json.dumps(record, ensure_ascii=False, default=str), file)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None = None) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = list(rows)
    are_figures = [all(re.fullmatch(r"[-\d.,:%→ ]*", row[at]) for row in cells) for at in range(len(header))]
    columns = (
        Column(name, justify="right" if is_figure else "left", overflow="fold")
        for name, is_figure in zip(header, are_figures, strict=True)
    )
    table = Table(*columns, title=title, box=box.SIMPLE_HEAD)
    table.collapse_padding, table.pad_edge, table.show_edge = True, False, False
    for row in cells:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as capture:
        console.print(table)
    typer.echo(capture.get(), nl=False, color=True)


def printable(text: str) -> str:
    """A book's title could otherwise send the terminal commands."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
