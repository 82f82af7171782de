from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option

from besttake_cli.display.terminal import print_json, warn
from besttake_cli.options import FixedEdges, Json, Replace, SliceHop, SliceLength, job_flags


def slice_voice(
    context: Context,
    voice: Annotated[Path, Argument(metavar="VOICE", help="A recording.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the slices.")],
    slice_length: SliceLength = None,
    slice_hop: SliceHop = None,
    fixed_edges: FixedEdges = False,
    replace: Replace = False,
    json: Json = False,
) -> None:
    """Write the slices that a run would cut from a voice."""
    from besttake.settings import parse_settings
    from besttake.sinks.slices import write_slices
    from besttake.voices.recordings import load_voice
    from besttake.voices.slices import Slicing, cut_slices

    slicing = parse_settings(Slicing, job_flags(context).get("slices", {}), "command line")
    slices = cut_slices(load_voice(voice), slicing)
    for path, slice_ in zip(write_slices(slices, out, replace, warn), slices, strict=True):
        if json:
            print_json({"file": str(path), "start_s": slice_.start_s, "seconds": slice_.audio.seconds})
        else:
            typer.echo(path)
