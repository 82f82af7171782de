"""Score every submission with one set of loaded judges, and write what compares them."""

from collections.abc import Sequence
from contextlib import closing

from besttake.plan.downloads import fetch_models
from besttake.run.events import OnEvent, Started
from besttake.run.progress import Progress
from besttake.run.session import Session, borrow
from besttake.store.database import open_store
from besttake.submission.score.listening import AUDIO_FOLDER, audio_names, write_listening_page
from besttake.submission.score.paper_table import PaperTable
from besttake.submission.score.plan import LATEX, MARKDOWN, ScorePlan
from besttake.submission.score.scorer import Scores, Scoring


def score_submissions(
    plan: ScorePlan, on_event: OnEvent = lambda event: None, session: Session | None = None
) -> list[Scores]:
    """In the order of the plan's entries."""
    with closing(Progress(on_event)) as progress:
        plan.placement.check()
        progress.begin("fetching models")
        models = {task.language: fetch_models(task.specs) for task in plan.tasks}
        with open_store(plan.out, progress.warn) as store, borrow(session) as session:
            scoring = Scoring(plan, store.takes, store.outputs, progress, session)
            store.outputs.claim([*plan.outputs, *audio_names(plan)])
            on_event(Started())
            results: list[Scores] = []
            baselines: dict[str, Scores] = {}
            for entry in plan.entries:
                language = entry.task.language
                results.append(scoring.score(entry, models[language], baselines.get(language)))
                baselines.setdefault(language, results[-1])
            progress.begin("writing the table and the report")
            _write(scoring, results)
    return results


def _write(scoring: Scoring, results: Sequence[Scores]) -> None:
    plan, outputs, table = scoring.plan, scoring.outputs, PaperTable.of(results)
    outputs.write(MARKDOWN, table.markdown().encode(errors="replace"))
    outputs.write(LATEX, table.latex().encode(errors="replace"))
    write_listening_page(plan, results, table, outputs)
    if len(results) > 1:
        scoring.write_json("", plan.entries, {"systems": [each.figures() for each in results]})
    outputs.remove_stale(lambda name: name.startswith((AUDIO_FOLDER, *plan.outputs)))
