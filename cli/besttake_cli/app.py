"""The commands, and how each kind of failure ends the process."""

from typing import Annotated

import typer

from besttake.errors import BesttakeError, InputError, is_out_of_room
from besttake_cli.commands import (
    adapt,
    book,
    compare,
    distill,
    doctor,
    errors,
    pack,
    prune,
    report,
    retake,
    run,
    sample,
    say,
    score,
    text,
    verify,
)
from besttake_cli.commands import slice as slice_
from besttake_cli.display.terminal import print_error

CLOSED_PIPE = 141
"""What a shell reports of any program whose reader has gone."""

app = typer.Typer(
    help="Speak every line of a text in a given voice, many times over, and keep the best take.",
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Importing rich would double the time that --help takes.
)
app.command("run")(run.run)
app.command("book")(book.book)
app.command("say")(say.say)
app.command("retake")(retake.retake)
app.command("report")(report.report)
app.command("pack")(pack.pack)
app.command("verify")(verify.verify)
app.command("score")(score.score)
app.command("distill")(distill.distill)
app.command("sample")(sample.sample)
app.command("adapt")(adapt.adapt)
app.command("compare")(compare.compare)
app.command("doctor")(doctor.doctor)
app.command("prune")(prune.prune)
app.command("slice")(slice_.slice_voice)
app.command("text")(text.text)
app.command("errors")(errors.errors)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"besttake {version('besttake')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def invoke(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    try:
        return app(arguments or ["--help"], prog_name="besttake", standalone_mode=False) or 0
    except SystemExit as stop:
        # Typer has already silenced the streams, but its status would pass for a failed run.
        if isinstance(stop.__context__, BrokenPipeError):
            return CLOSED_PIPE
        raise
    except typer.TyperException as error:
        print_error(f"{error.format_message().rstrip('.')}. See besttake --help.")
        return 2
    except BesttakeError as error:
        print_error(str(error))
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:
        print_error(_explain(error))
        return 1


def _explain(error: OSError) -> str:
    way_out = "make room on that disk" if is_out_of_room(error) else "fix that"
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. Finished work is kept: {way_out} and repeat the command."
