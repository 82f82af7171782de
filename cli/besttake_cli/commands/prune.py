from dataclasses import asdict
from typing import Annotated

import typer
from typer import Option

from besttake.errors import size
from besttake_cli.display.terminal import counted, print_json
from besttake_cli.options import Json, RunFolder


def prune(
    folder: RunFolder,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how much would be freed.")] = False,
    json: Json = False,
) -> None:
    """Free the losing takes' audio. Every figure and winner is kept."""
    from besttake.commands.prune import prune as prune_store

    pruned = prune_store(folder, dry_run)
    if json:
        print_json(asdict(pruned))
    else:
        verb = "Would free" if dry_run else "Freed"
        typer.echo(f"{verb} {size(pruned.bytes)}, the audio of {counted(pruned.takes, 'losing take')}.")
