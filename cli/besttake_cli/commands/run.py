from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Encoding,
    Engine,
    FixedEdges,
    Json,
    Lexicon,
    Names,
    Preset,
    Ray,
    Replace,
    Seed,
    SliceHop,
    SliceLength,
    Speaker,
    Stream,
    Strict,
    VoiceLanguage,
    Watermark,
    Weight,
    given,
    slicing_flags,
)


def run(
    job_file: Annotated[
        Path | None, Argument(metavar="JOB.toml", help="Flags override its settings.")
    ] = None,
    text: Annotated[
        Path | None, Option(metavar="FILE", help="One item on each line, or a manifest. - is standard input.")
    ] = None,
    voices: Annotated[
        Names, Option(metavar="PATH", help="A recording, or a folder of them. Repeatable.")
    ] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The text's language: en, fr, zh...")] = None,
    voice_language: VoiceLanguage = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/NAME")
    ] = None,
    takes: Annotated[int | None, Option(metavar="N", help="Takes of each line.", show_default="8")] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help="Speak every line from every slice.")] = False,
    weight: Weight = None,
    engine: Engine = None,
    speaker: Speaker = None,
    asr: Asr = None,
    preset: Preset = None,
    device: Device = None,
    ray: Ray = None,
    slice_length: SliceLength = None,
    slice_hop: SliceHop = None,
    fixed_edges: FixedEdges = False,
    seed: Seed = None,
    lexicon: Lexicon = None,
    watermark: Watermark = False,
    encoding: Encoding = None,
    commercial: Commercial = False,
    strict: Strict = False,
    replace: Replace = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the job, and estimate its cost.")] = False,
    json: Json = False,
    stream: Stream = False,
) -> None:
    """Render every line in every voice. Repeat the command to resume it."""
    from besttake.job import load_job
    from besttake.run.rerun import plan_run
    from besttake_cli.running import carry_out, print_cost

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
        lexicon=lexicon,
        watermark=watermark,
        encoding=encoding,
        commercial=commercial,
        strict=strict,
    )
    plan = plan_run(load_job(job_file, flags), may_replace=replace)
    if dry_run:
        print_cost(plan, json)
    else:
        carry_out(plan, json, stream)
