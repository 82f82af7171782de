from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from besttake_cli.display.terminal import warn


def pack(
    folder: Annotated[Path, Argument(metavar="DIR", help="A finished run's output folder.")],
    team: Annotated[str, Option(metavar="NAME", help="The first part of each zip's name.")],
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Pack even though some lines have no file.")
    ] = False,
) -> None:
    """Write DIR/NAME_LANGUAGE.zip for each language, ready to hand in."""
    from besttake.submission import pack as archive

    for path in archive.pack(folder, team, allow_missing, warn):
        typer.echo(path)
