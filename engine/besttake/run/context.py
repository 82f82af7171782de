"""All that a run's parts share, whatever is then written: a folder, a book or a single file."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

from besttake.folder.finished import Cost, FinishedLines
from besttake.folder.recovery import load_finished
from besttake.plan.downloads import Models, build_environments, fetch_models
from besttake.plan.estimates import downloads, estimate
from besttake.plan.plan import Plan
from besttake.plan.prepared_lines import check_speakable
from besttake.run.events import Noted, OnEvent
from besttake.run.progress import Progress
from besttake.store.database import open_database
from besttake.store.layout import STORE
from besttake.store.outputs import Outputs
from besttake.store.overrides import Overrides
from besttake.store.takes import TakeStore


@dataclass(frozen=True)
class Run:
    """A plan whose models are on disk, and whose store is open."""

    plan: Plan
    models: Mapping[str, Models]
    """By language."""
    database: sqlite3.Connection
    store: TakeStore
    overrides: Overrides
    outputs: Outputs
    finished: FinishedLines
    progress: Progress

    @classmethod
    def of(
        cls,
        plan: Plan,
        models: Mapping[str, Models],
        database: sqlite3.Connection,
        finished: FinishedLines,
        progress: Progress,
    ) -> "Run":
        store, outputs = (
            TakeStore(plan.job.out / STORE, database, progress.warn),
            Outputs(plan.job.out, database, progress.warn),
        )
        return cls(plan, models, database, store, Overrides(database), outputs, finished, progress)

    def with_plan(self, plan: Plan) -> "Run":
        """For further lines in the same folder."""
        return replace(self, plan=plan, models=_fetch_models(plan, self.progress, self.models))

    def save_cost(self, even_if_idle: bool = False) -> None:
        """A repeat that has made nothing leaves no trace."""
        progress = self.progress
        if progress.takes_made or progress.transcripts_made or even_if_idle:
            seconds = {
                str(stage): round(each, 2)
                for stage, each in {**progress.stage_seconds, "total": progress.seconds}.items()
            }
            counts = progress.takes_made, progress.takes_reused, progress.transcripts_made
            self.finished.save_cost(Cost(*counts, round(progress.speech_s, 2), seconds))


def _fetch_models(plan: Plan, progress: Progress, known: Mapping[str, Models]) -> dict[str, Models]:
    """All at the start, so that the last language cannot find its model missing hours into the run."""
    models = dict(known)
    if parts := [part for part in plan.parts if part.language not in known]:
        if downloads(plan):
            cost = estimate(plan)
            progress.emit(Noted(cost.describe()))
            if cost.memory_warning:
                progress.warn(cost.memory_warning)
        progress.begin("fetching models")
        with progress.timing("fetch"):
            models |= {part.language: fetch_models(part.specs) for part in parts}
            if not plan.placement.cluster:
                build_environments((part.specs for part in parts), progress.begin)
    check_speakable(plan, models, progress.warn)
    return models


@contextmanager
def open_run(plan: Plan, on_event: OnEvent) -> Iterator[Run]:
    with closing(Progress(on_event)) as progress:
        plan.placement.check()
        models = _fetch_models(plan, progress, {})
        with open_database(plan.job.out / STORE, warn=progress.warn) as database:
            run = Run.of(
                plan, models, database, load_finished(plan.job.out, database, to_write=True), progress
            )
            try:
                yield run
            except BaseException:
                with suppress(sqlite3.Error), database:
                    run.save_cost()
                raise


@contextmanager
def read_only_run(plan: Plan, finished: FinishedLines, database: sqlite3.Connection) -> Iterator[Run]:
    """For replaying searches before a run is begun."""
    with closing(Progress(lambda event: None)) as progress:
        models = {part.language: fetch_models(part.specs) for part in plan.parts}
        yield Run.of(plan, models, database, finished, progress)
