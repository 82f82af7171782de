from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Encoding,
    FixedEdges,
    Json,
    Names,
    Preset,
    Ray,
    SliceHop,
    SliceLength,
    Speaker,
    Weight,
    given,
    slicing_flags,
)
from besttake_cli.terminal import print_json, tell


def run(
    job_file: Annotated[
        Path | None, Argument(metavar="JOB.toml", help="Flags override its settings.")
    ] = None,
    text: Annotated[Path | None, Option(metavar="FILE", help="One item on each line.")] = None,
    voices: Annotated[
        Names, Option(metavar="PATH", help="A recording, or a folder of them. Repeatable.")
    ] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The text's language: en, fr, zh...")] = None,
    voice_language: Annotated[
        str | None, Option(metavar="CODE", help="The recordings' language.", show_default="detected")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/NAME")
    ] = None,
    takes: Annotated[int | None, Option(metavar="N", help="Takes of each line.", show_default="8")] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help="Speak every line from every slice.")] = False,
    weight: Weight = None,
    engine: Annotated[
        Names,
        Option(metavar="NAME", help="See doctor. NAME:SOURCE for other weights. Several compete."),
    ] = None,
    speaker: Speaker = None,
    asr: Asr = None,
    preset: Preset = None,
    device: Device = None,
    ray: Ray = None,
    slice_length: SliceLength = None,
    slice_hop: SliceHop = None,
    fixed_edges: FixedEdges = False,
    seed: Annotated[
        int | None, Option(metavar="N", help="Another seed gives other takes.", show_default="0")
    ] = None,
    encoding: Encoding = None,
    commercial: Commercial = False,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 if any line is flagged.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the job, and estimate its cost.")] = False,
    json: Json = False,
) -> None:
    """Render every line in every voice. Repeat the command to resume it."""
    from besttake.estimates import estimate
    from besttake.job import load_job
    from besttake.plan import plan_job
    from besttake.run.render import render
    from besttake_cli.progress import watch_run
    from besttake_cli.summary import announce, describe, describe_cost, list_flagged, print_summary

    flags = given(
        text=text,
        voices=voices,
        language=language,
        voice_language=voice_language,
        out=out,
        takes=takes,
        exhaustive=exhaustive,
        weight=weight,
        engine=engine,
        speaker=speaker,
        asr=asr,
        preset=preset,
        device=device,
        ray=ray,
        slices=slicing_flags(slice_length, slice_hop, fixed_edges),
        seed=seed,
        encoding=encoding,
        commercial=commercial,
        strict=strict,
    )
    plan = plan_job(load_job(job_file, flags))
    if dry_run:
        cost = estimate(plan)
        announce(plan, cost)
        if json:
            print_json(plan.counts() | {f"{name}_estimated": value for name, value in asdict(cost).items()})
        else:
            typer.echo(f"{describe(plan)}\n{describe_cost(cost)}")
        return

    try:
        with watch_run(plan) as on_event:
            summary = render(plan, on_event)
    except KeyboardInterrupt:
        tell("Interrupted. Finished takes are kept: repeat the command to go on.")
        raise
    list_flagged(summary.flagged, "run.json")
    if json:
        print_json({**summary.counts(), "seconds": round(summary.seconds, 2)})
    else:
        print_summary(summary, plan)
    if summary.missing or (plan.job.strict and summary.flagged):
        raise typer.Exit(1)
