"""What `score` and `compare` print before and after their work."""

from collections.abc import Sequence

import typer

from besttake.plan.downloads import find_downloads
from besttake.run.session import Session
from besttake.store.layout import REPORT
from besttake.submission.score.comparison import score_submissions
from besttake.submission.score.paper_table import PaperTable
from besttake.submission.score.plan import LATEX, MARKDOWN, ScorePlan
from besttake.submission.score.scorer import Scores
from besttake_cli.display.progress import watch
from besttake_cli.display.summary import describe_licences
from besttake_cli.display.terminal import counted, inform, print_table, printable, warn

_BY_VOICE = ("cer", "wer", "similarity", "similarity_heldout", "quality", "prosody")


def watch_scoring(plan: ScorePlan, session: Session | None = None) -> list[Scores]:
    if downloads := find_downloads(spec for task in plan.tasks for spec in task.specs.all):
        plan.placement.check()
        inform(downloads.describe())
    with watch(plan.files, "files", lambda: _announce(plan)) as on_event:
        return score_submissions(plan, on_event, session)


def print_scores(results: Sequence[Scores], plan: ScorePlan) -> None:
    if len(results) == 1:
        _print_one(results[0])
    else:
        table = PaperTable.of(results)
        rows = (row for group in table.groups for row in group)
        print_table(table.header, ([cell.text for cell in row] for row in rows))
    for each in results:
        if each.difference:
            cells = ([name, *map(_figure, vars(found).values())] for name, found in each.difference.items())
            baseline = next(other.entry for other in results if other.entry.task is each.entry.task)
            title = f"{baseline.task.language}: {each.entry.system} less {baseline.system}"
            typer.echo(f"\n{printable(title)}")
            print_table(["measure", "difference", "95% from", "to", "p"], cells)
    missing = sum(each.missing for each in results)
    typer.echo(
        f"{counted(plan.files - missing, 'file')} scored and {missing:,} missing or unusable. "
        f"{plan.out} has the metrics, {MARKDOWN} and {LATEX}, and {REPORT} plays the files."
    )


def _announce(plan: ScorePlan) -> None:
    judges = dict.fromkeys(spec.label for task in plan.tasks for spec in task.specs.judges)
    inform(f"Scoring {counted(plan.files, 'file')} on {plan.placement}, with {', '.join(judges)}.")
    inform(describe_licences(plan.licences))
    for message in plan.warnings:
        warn(message)


def _print_one(scores: Scores) -> None:
    voices: dict[str, dict[str, float]] = {}
    for row in scores.rows:
        if row.voice is not None:
            voices.setdefault(row.voice, {})[row.measure] = row.value
    if len(voices) > 1:
        measures = [name for name in _BY_VOICE if name in scores.overall]
        cells = ([voice, *(_figure(own.get(name)) for name in measures)] for voice, own in voices.items())
        print_table(["voice", *measures], cells)
    whole = ([name, *map(_figure, (row.value, row.low, row.high))] for name, row in scores.overall.items())
    print_table(["all files", "value", "95% from", "to"], whole)


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"
