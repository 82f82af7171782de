from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from besttake.errors import InputError
from besttake_cli.options import Encoding, FixedEdges, Json, SliceHop, SliceLength, given, slicing_flags
from besttake_cli.terminal import print_json, tell

Names = list[str] | None


def run(
    job_file: Annotated[
        Path | None, Argument(metavar="JOB.toml", help="Flags override its settings.")
    ] = None,
    text: Annotated[Path | None, Option(metavar="FILE", help="One item on each line.")] = None,
    voices: Annotated[
        Names, Option(metavar="PATH", help="A recording, or a folder of them. Repeatable.")
    ] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The text's language: en, fr, zh...")] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/NAME")
    ] = None,
    takes: Annotated[int | None, Option(metavar="N", help="Takes of each line.", show_default="8")] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help="Speak every line from every slice.")] = False,
    weight: Annotated[
        float | None, Option(metavar="W", help="The words' share of the score, 0 to 1.", show_default="0.5")
    ] = None,
    engine: Annotated[
        Names, Option(metavar="NAME", help="f5 or kokoro; NAME:SOURCE for other weights.")
    ] = None,
    speaker: Annotated[
        str | None, Option(metavar="NAME", help="ecapa or ge2e, a hub name or a folder.")
    ] = None,
    asr: Annotated[
        Names, Option(metavar="NAME", help="whisper-small and so on, a hub name or a folder.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="cpu|gpu", help="The default models.", show_default="by the hardware")
    ] = None,
    device: Annotated[
        Names,
        Option(
            metavar="DEV", help="cpu, cuda:N or mps. Repeat it for more workers.", show_default="all GPUs"
        ),
    ] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the workers on a Ray cluster.")] = None,
    slice_length: SliceLength = None,
    slice_hop: SliceHop = None,
    fixed_edges: FixedEdges = False,
    seed: Annotated[
        int | None, Option(metavar="N", help="Another seed gives other takes.", show_default="0")
    ] = None,
    encoding: Encoding = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 if any line is flagged.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the job, and estimate its cost.")] = False,
    json: Json = False,
) -> None:
    """Render every line in every voice. Repeat the command to resume it."""
    from besttake.estimates import estimate
    from besttake.job import load_job
    from besttake.plan import plan_job
    from besttake.run.render import render
    from besttake_cli.progress import watch
    from besttake_cli.summary import announce, describe, describe_cost, list_flagged, print_summary

    flags = given(
        text=text,
        voices=voices,
        language=language,
        out=out,
        takes=takes,
        exhaustive=exhaustive,
        weight=weight,
        engine=_only(engine, "--engine"),
        speaker=speaker,
        asr=_only(asr, "--asr"),
        preset=preset,
        device=device,
        ray=ray,
        slices=slicing_flags(slice_length, slice_hop, fixed_edges),
        seed=seed,
        encoding=encoding,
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
        with watch(plan) as on_event:
            summary = render(plan, on_event)
    except KeyboardInterrupt:
        tell("Interrupted. Finished takes are kept: repeat the command to go on.")
        raise
    list_flagged(summary)
    if json:
        print_json({**summary.counts(), "seconds": round(summary.seconds, 2)})
    else:
        print_summary(summary, plan)
    if summary.missing or (plan.job.strict and summary.flagged):
        raise typer.Exit(1)


def _only(values: Names, flag: str) -> str | None:
    if values and len(set(values)) > 1:
        raise InputError(f"{flag} is given {len(values)} times, but a run can use only one. Choose one.")
    return values[0] if values else None
