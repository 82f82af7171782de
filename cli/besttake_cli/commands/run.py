from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from besttake_cli.options import (
    Asr,
    Audit,
    Commercial,
    Device,
    Encoding,
    Engine,
    FixedEdges,
    Json,
    Lexicon,
    Preset,
    Quality,
    QualityWeight,
    Ray,
    Replace,
    Seed,
    SliceHop,
    SliceLength,
    Speaker,
    Speed,
    Stream,
    Strict,
    VoiceLanguage,
    Voices,
    Watermark,
    Weight,
    job_flags,
)


def run(
    context: Context,
    job_file: Annotated[
        Path | None, Argument(metavar="JOB.toml", help="Flags override its settings.")
    ] = None,
    text: Annotated[
        Path | None, Option(metavar="FILE", help="One item on each line, or a manifest. - is standard input.")
    ] = None,
    voices: Voices = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The text's language: en, fr, zh...")] = None,
    voice_language: VoiceLanguage = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/NAME")
    ] = None,
    takes: Annotated[
        int | None,
        Option(metavar="N", help="Takes of each line.", show_default="8, or 4 with kokoro or cpu-clone"),
    ] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help="Speak every line from every slice.")] = False,
    weight: Weight = None,
    engine: Engine = None,
    speaker: Speaker = None,
    asr: Asr = None,
    quality: Quality = None,
    quality_weight: QualityWeight = None,
    audit: Audit = None,
    preset: Preset = None,
    device: Device = None,
    ray: Ray = None,
    slice_length: SliceLength = None,
    slice_hop: SliceHop = None,
    fixed_edges: FixedEdges = False,
    speed: Speed = None,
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
    if stream and text == Path("-") and not dry_run:
        from besttake.workers.spawning import spare_worker

        context.with_resource(spare_worker())

    from besttake.commands.render import plan_run
    from besttake.job import load_job
    from besttake.text.readers.files import STDIN
    from besttake_cli.commands.rendering import print_cost, render_plan, render_stream

    job = load_job(job_file, job_flags(context))
    if dry_run:
        print_cost(plan_run(job, may_replace=replace), json)
    elif stream and job.text == STDIN:
        render_stream(job, replace, json)
    else:
        render_plan(plan_run(job, may_replace=replace), replace, json, stream)
