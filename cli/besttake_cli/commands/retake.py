from typing import Annotated

from typer import Option

from besttake_cli.display.terminal import counted, inform, warn
from besttake_cli.options import Device, Json, Ray, RunFolder, Stream, given, only_voice


def retake(
    folder: RunFolder,
    line: Annotated[
        list[int] | None, Option(metavar="N", help="As the report numbers it. Repeatable.")
    ] = None,
    flagged: Annotated[bool, Option("--flagged", help="Every flagged line.")] = False,
    voice_names: Annotated[
        list[str] | None, Option("--voice", "--voices", metavar="NAME", help="Only in this voice.")
    ] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="Only in this language.")] = None,
    takes: Annotated[
        int | None, Option(metavar="N", min=1, max=1000, help="How many more.", show_default="8")
    ] = None,
    pick: Annotated[
        int | None, Option(metavar="TAKE", help="Pin this take of the line, and make no more.")
    ] = None,
    unpin: Annotated[bool, Option("--unpin", help="Let the scores choose again.")] = False,
    device: Device = None,
    ray: Ray = None,
    json: Json = False,
    stream: Stream = False,
) -> None:
    """Try more takes of some lines or pin one, and rebuild the folder."""
    from besttake.commands.retake import MORE_TAKES, RetakeOptions, plan_retake
    from besttake.errors import InputError
    from besttake_cli.commands.rendering import render_retake

    if len(given(takes=takes, pick=pick, unpin=unpin)) > 1:
        raise InputError("--takes, --pick and --unpin contradict each other. Give one of them.")
    asked = RetakeOptions(
        line or (), flagged, only_voice(voice_names), language, takes or MORE_TAKES, pick, unpin
    )
    planned = plan_retake(folder, asked, given(device=device, ray=ray), warn)
    lines = planned.lines
    if pick is not None:
        inform(f"Pinning take {pick} of line {lines[0].number}.")
    elif unpin:
        inform(f"Unpinning {counted(len(lines), 'line')}.")
    elif not lines:
        inform("No line has a flag that more takes could fix.")
    else:
        inform(f"{counted(takes or MORE_TAKES, 'more take')} for {counted(len(lines), 'line')}.")
        if pinned := [str(each.number) for each in lines if each.is_pinned]:
            inform(f"Line {', '.join(pinned)} stays pinned until you --pick another take, or --unpin.")
    render_retake(planned, json, stream)
