from pathlib import Path
from typing import Annotated

import typer
from typer import Context, Option

from besttake_cli.display.terminal import print_json
from besttake_cli.options import (
    Asr,
    Commercial,
    Device,
    Encoding,
    Json,
    Language,
    Lexicon,
    Preset,
    Ray,
    Speaker,
    Submission,
    SubmittedText,
    Voices,
    Weight,
    job_flags,
)


def score(
    context: Context,
    submission: Submission,
    text: SubmittedText,
    language: Language,
    voices: Voices = None,
    real: Annotated[
        Path | None,
        Option(metavar="DIR", help="Real recordings of the lines, named alike. Adds MCD and pitch errors."),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write.", show_default="outputs/score-NAME-CODE")
    ] = None,
    speaker: Speaker = None,
    asr: Asr = None,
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
    """Measure a submission's intelligibility and speaker similarity."""
    from besttake.job import load_job
    from besttake.submission.score.plan import default_out, plan_scoring
    from besttake.submission.score.scorer import score_submission
    from besttake_cli.display.progress import watch
    from besttake_cli.display.scores import announce_scoring, print_scores
    from besttake_cli.display.summary import list_flagged

    flags = {"out": default_out(submission, language)} | job_flags(context)
    plan = plan_scoring(submission, load_job(None, flags), real)
    with watch(len(plan.expected), "files", lambda: announce_scoring(plan)) as on_event:
        scores = score_submission(plan, on_event)
    list_flagged(scores.flagged, "metrics/lines.csv")
    if json:
        print_json(scores.figures() | {"out": str(plan.job.out)})
    else:
        print_scores(scores, plan)
    if scores.missing:
        raise typer.Exit(1)
