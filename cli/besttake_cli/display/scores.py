"""What `score` prints before and after its work."""

import typer

from besttake.submission.score.plan import ScorePlan
from besttake.submission.score.scorer import Scores
from besttake_cli.display.summary import describe_licences
from besttake_cli.display.terminal import counted, inform, print_table, warn

_BY_VOICE = ("cer", "wer", "similarity", "similarity_heldout")


def announce_scoring(plan: ScorePlan) -> None:
    judges = ", ".join([plan.specs.speaker.name, *plan.specs.recognisers])
    inform(f"Scoring {counted(len(plan.expected), 'file')} on {plan.placement}, with {judges}.")
    inform(describe_licences(plan.licences))
    for message in plan.specs.notes:
        warn(message)


def print_scores(scores: Scores, plan: ScorePlan) -> None:
    voices: dict[str, dict[str, float]] = {}
    for row in scores.rows:
        if row.voice is not None:
            voices.setdefault(row.voice, {})[row.measure] = row.value
    if len(voices) > 1:
        cells = ([voice, *(_figure(own.get(name)) for name in _BY_VOICE)] for voice, own in voices.items())
        print_table(["voice", *_BY_VOICE], cells)
    whole = (
        [row.measure, *map(_figure, (row.value, row.low, row.high))]
        for row in scores.rows
        if row.voice is None
    )
    print_table(["all files", "value", "95% from", "to"], whole)
    scored = counted(scores.expected - scores.missing, "file")
    typer.echo(
        f"{scored} scored and {scores.missing:,} missing or unusable. "
        f"The tables are in {plan.job.out / 'metrics'}."
    )


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"
