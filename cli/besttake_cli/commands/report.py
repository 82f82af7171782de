from typing import Annotated

import typer
from typer import Option

from besttake_cli.display.terminal import warn
from besttake_cli.options import RunFolder


def report(
    folder: RunFolder,
    open_: Annotated[bool, Option("--open", help="Show it in the browser.")] = False,
) -> None:
    """Write a run's report.html again. Needs no model, voice or text."""
    import webbrowser

    from besttake.sinks.report.page import rewrite_report

    path = rewrite_report(folder, warn)
    typer.echo(path)
    if open_:
        webbrowser.open(path.resolve().as_uri())
