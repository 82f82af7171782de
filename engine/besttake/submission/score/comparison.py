"""Score every submission with one set of loaded judges, and write what compares them."""

import json
from collections.abc import Sequence
from contextlib import closing

from besttake.plan.downloads import fetch_models
from besttake.run.events import OnEvent, Started
from besttake.run.progress import Progress
from besttake.run.session import Session, borrow
from besttake.store.database import open_database
from besttake.store.layout import STORE
from besttake.store.outputs import Outputs
from besttake.submission.score.listening import AUDIO_FOLDER, audio_names, write_listening_page
from besttake.submission.score.paper_table import PaperTable
from besttake.submission.score.plan import BLIND_KEY, COMPARISON_OUTPUTS, LATEX, MARKDOWN, ScorePlan, paths_of
from besttake.submission.score.scorer import FORMAT, Scores, score_entry
from besttake.submission.score.systems import SCORE_JSON


def score_submissions(
    plan: ScorePlan, on_event: OnEvent = lambda event: None, session: Session | None = None
) -> list[Scores]:
    """In the order of the plan's entries."""
    with closing(Progress(on_event)) as progress:
        plan.placement.check()
        progress.begin("fetching models")
        tasks = {entry.task.language: entry.task for entry in plan.entries}
        models = {language: fetch_models(task.specs) for language, task in tasks.items()}
        with open_database(plan.out / STORE, warn=progress.warn) as database:
            Outputs(plan.out, database).claim([*COMPARISON_OUTPUTS, *audio_names(plan)], [])
        on_event(Started())
        results: list[Scores] = []
        baselines: dict[str, Scores] = {}
        with borrow(session) as session:
            for entry in plan.entries:
                language = entry.task.language
                results.append(
                    score_entry(plan, entry, models[language], baselines.get(language), progress, session)
                )
                baselines.setdefault(language, results[-1])
        progress.begin("writing the table and the report")
        with open_database(plan.out / STORE, warn=progress.warn) as database:
            _write(plan, results, Outputs(plan.out, database, progress.warn))
    return results


def _write(plan: ScorePlan, results: Sequence[Scores], outputs: Outputs) -> None:
    table = PaperTable.of(results)
    outputs.write(MARKDOWN, table.markdown().encode(errors="replace"))
    outputs.write(LATEX, table.latex().encode(errors="replace"))
    write_listening_page(plan, results, table, outputs)
    outputs.remove_unwritten(AUDIO_FOLDER, BLIND_KEY)
    if len(results) > 1:
        summary = {
            "format": FORMAT,
            "submission": paths_of([entry.submission for entry in plan.entries]),
            "systems": [each.figures() for each in results],
        }
        outputs.write(SCORE_JSON, f"{json.dumps(summary, indent=2)}\n".encode())
