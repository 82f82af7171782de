"""Carry out a plan."""

from collections.abc import Mapping
from contextlib import closing

from besttake.estimates import record_pace
from besttake.plan import Plan
from besttake.results import Summary
from besttake.run.events import OnEvent, Started
from besttake.run.lines import render_lines
from besttake.run.models import Models, build_environments, fetch_models
from besttake.run.record import write_record
from besttake.run.scripts import check_scripts
from besttake.run.signals import run_until_interrupted
from besttake.run.studio import Studio
from besttake.run.tally import Tally
from besttake.store.database import open_database
from besttake.store.outputs import STORE, Outputs
from besttake.store.takes import TakeStore
from besttake.workers.pool import Pool
from besttake.writers.tables import Tables


def render(plan: Plan, on_event: OnEvent = lambda event: None) -> Summary:
    """Write the plan's output folder, making only the takes that its store does not hold."""
    with closing(Tally(on_event)) as tally:
        plan.crew.check()
        tally.begin("fetching models")
        with tally.timing("fetch"):
            # All at the start, so that the last language cannot find its model missing in the small hours.
            models = {part.language: fetch_models(part.cast) for part in plan.parts}
            if not plan.crew.cluster:
                build_environments((part.cast for part in plan.parts), tally.begin)
        for part in plan.parts:
            check_scripts(part, models[part.language], tally)

        with open_database(plan.job.out / STORE) as database:
            store, outputs = (
                TakeStore(plan.job.out / STORE, database),
                Outputs(plan.job.out, database, tally.warn),
            )
            outputs.claim(plan.outputs, plan.inputs)
            store.forget_errors()
            on_event(Started())
            summary = _write_files(plan, models, store, outputs, tally)
            outputs.remove_stale()
            write_record(plan, models, summary, tally.stage_seconds, outputs)
    return summary


def _write_files(
    plan: Plan, models: Mapping[str, Models], store: TakeStore, outputs: Outputs, tally: Tally
) -> Summary:
    engines = {language: each.engines for language, each in models.items()}
    with closing(Tables(outputs.scratch, engines)) as tables:
        with plan.crew.links(tally.warn) as links:
            pool = Pool(links, tally)

            async def work() -> None:
                # One language after another, so that a worker holds only one's models.
                for part in plan.parts:
                    studio = Studio(part, plan.voice_language, models[part.language], store, pool, tally)
                    before = tally.work()
                    await render_lines(plan, studio, outputs, tables.add)
                    record_pace(plan, part, before, tally.work())

            run_until_interrupted(pool.serve(work))
        for name, staged in tables.finish().items():
            outputs.place(name, staged)
    counts = tally.takes_made, tally.takes_reused, tally.transcripts_made
    return Summary(tables.voices, tables.engines, tables.flagged, *counts, tally.seconds)
