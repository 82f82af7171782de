"""What `distill` and `sample` print of a set."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from besttake_cli.display.terminal import print_json, print_table


def print_set(figures: Mapping[str, Any], out: Path, json: bool) -> None:
    if json:
        print_json({**figures, "out": out})
        return
    groups = figures["groups"]
    print_table(
        [name.replace("_", " ") for name in groups[0]], ([*map(str, group.values())] for group in groups)
    )
    typer.echo(
        f"Hours by engine: {', '.join(f'{n} {share:.0%}' for n, share in figures['engine_shares'].items())}."
    )
    if left_out := figures["left_out"]:
        typer.echo(f"Left out: {', '.join(f'{count:,} {reason}' for reason, count in left_out.items())}.")
    if review := figures.get("review"):
        typer.echo(f"Rejection rate: {review['rejection_rate']:.1%}.")
    typer.echo(f"{figures['hours']:g} hours in {out}. Its README.md is the set's card.")
