from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from besttake_cli.options import Encoding, Json, Language
from besttake_cli.terminal import print_json, warn


def text(
    file: Annotated[Path, Argument(metavar="FILE", help="One item on each line.")],
    language: Language,
    max_chars: Annotated[
        int | None, Option(metavar="N", min=1, help="The longest chunk.", show_default="200")
    ] = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Show each line's chunks, and the words that will be spoken."""
    from besttake.languages import language_code
    from besttake.text.chunks import MAX_CHARS, split_line
    from besttake.text.lines import read_text
    from besttake.text.warnings import line_warnings

    code = language_code(language)
    for line in read_text(file, encoding).lines:
        chunks = split_line(line.text, code, max_chars or MAX_CHARS)
        for message in line_warnings(line, chunks, code):
            warn(message)
        if json:
            pieces = [{"text": chunk.text, "spoken": chunk.spoken} for chunk in chunks]
            print_json({"line": line.number, "text": line.text, "chunks": pieces})
        else:
            for index, chunk in enumerate(chunks, 1):
                typer.echo(f"{line.number}.{index}\t{chunk.spoken}")
