from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Context, Option

from besttake_cli.display.terminal import print_json
from besttake_cli.options import (
    Asr,
    Blind,
    Commercial,
    Device,
    Encoding,
    JobFile,
    Json,
    Lexicon,
    Listen,
    Names,
    Preset,
    Quality,
    Ray,
    Speaker,
    Voices,
    Weight,
    given,
    job_flags,
)


def score(
    context: Context,
    submissions: Annotated[
        list[Path], Argument(metavar="ZIP_OR_DIR...", help="Yours or anyone's. The first is the baseline.")
    ],
    text: Annotated[Path | None, Option(metavar="FILE", help="The lines that they should hold.")] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="The text's language.", show_default="all of the job's")
    ] = None,
    voices: Voices = None,
    job_file: JobFile = None,
    names: Annotated[
        Names, Option("--name", metavar="NAME", help="For the tables: once for each submission, in order.")
    ] = None,
    recipe: Annotated[
        str | None,
        Option(metavar="NAME", help="Count errors as seed-tts-eval or jiwer does.", show_default="besttake"),
    ] = None,
    listen: Listen = None,
    blind: Blind = False,
    real: Annotated[
        Path | None,
        Option(metavar="DIR", help="Real recordings of the lines, named alike. Adds MCD and pitch errors."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/score-NAME-CODE")
    ] = None,
    speaker: Speaker = None,
    asr: Asr = None,
    quality: Quality = None,
    weight: Weight = None,
    preset: Preset = None,
    device: Device = None,
    ray: Ray = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Draws the voices' crops, as in a run.", show_default="0")
    ] = None,
    commercial: Commercial = False,
    lexicon: Lexicon = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Measure and compare submissions: intelligibility, speaker similarity, quality and prosody."""
    from besttake.job import load_job
    from besttake.submission.score.plan import ScoreOptions, plan_scoring
    from besttake_cli.display.scores import print_scores, watch_scoring
    from besttake_cli.display.summary import list_flagged

    job = load_job(job_file, job_flags(context))
    asked = given(out=out and job.out, real=real, recipe=recipe, names=names, listen=listen, is_blind=blind)
    plan = plan_scoring(submissions, job, ScoreOptions(**asked))
    results = watch_scoring(plan)
    for each in results:
        list_flagged(each.flagged, "metrics/lines.csv", each.entry.system if len(results) > 1 else "")
        if json:
            print_json(each.figures() | {"out": str(plan.out / each.entry.folder)})
    if not json:
        print_scores(results, plan)
    if any(each.missing for each in results):
        raise typer.Exit(1)
