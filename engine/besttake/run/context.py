"""All that a run's parts share, whatever is then written: a folder, a book or a single file."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from besttake.folder.finished import Cost, Finished
from besttake.folder.recovery import load_finished
from besttake.plan.plan import Plan
from besttake.run.events import Noted, OnEvent
from besttake.run.models import Models, build_environments, fetch_models
from besttake.run.scripts import check_scripts
from besttake.run.tally import Tally
from besttake.store.database import open_database
from besttake.store.outputs import STORE, Outputs
from besttake.store.takes import TakeStore
from besttake.store.wishes import Wishes


@dataclass(frozen=True)
class Run:
    """A plan whose models are on disk, and whose store is open."""

    plan: Plan
    models: Mapping[str, Models]
    """By language."""
    database: sqlite3.Connection
    store: TakeStore
    wishes: Wishes
    outputs: Outputs
    finished: Finished
    tally: Tally

    @classmethod
    def of(
        cls,
        plan: Plan,
        models: Mapping[str, Models],
        database: sqlite3.Connection,
        finished: Finished,
        tally: Tally,
    ) -> "Run":
        store, outputs = (
            TakeStore(plan.job.out / STORE, database, tally.warn),
            Outputs(plan.job.out, database, tally.warn),
        )
        return cls(plan, models, database, store, Wishes(database), outputs, finished, tally)

    def note_cost(self, even_if_idle: bool = False) -> None:
        """A repeat that has made nothing leaves no trace."""
        tally = self.tally
        if tally.takes_made or tally.transcripts_made or even_if_idle:
            seconds = {
                str(stage): round(each, 2)
                for stage, each in {**tally.stage_seconds, "total": tally.seconds}.items()
            }
            counts = tally.takes_made, tally.takes_reused, tally.transcripts_made
            self.finished.note_cost(Cost(*counts, round(tally.speech_s, 2), seconds))


def to_download(plan: Plan) -> list[str]:
    """The sources of the plan's models that are not on disk."""
    wanted = (files for part in plan.parts for spec in part.cast.specs for files in spec.files)
    return list(dict.fromkeys(files.source for files in wanted if not files.is_cached()))


@contextmanager
def open_run(plan: Plan, on_event: OnEvent) -> Iterator[Run]:
    with closing(Tally(on_event)) as tally:
        plan.placement.check()
        if absent := to_download(plan):
            tally.tell(Noted(f"Downloading {', '.join(absent)}. Later runs need no network."))
        tally.begin("fetching models")
        with tally.timing("fetch"):
            # All at the start, so that the last language cannot find its model missing in the small hours.
            models = {part.language: fetch_models(part.cast) for part in plan.parts}
            if not plan.placement.cluster:
                build_environments((part.cast for part in plan.parts), tally.begin)
        check_scripts(plan.parts, models, tally)
        with open_database(plan.job.out / STORE, warn=tally.warn) as database:
            run = Run.of(plan, models, database, load_finished(plan.job.out, database, to_write=True), tally)
            try:
                yield run
            except BaseException:
                with suppress(sqlite3.Error), database:
                    run.note_cost()
                raise


@contextmanager
def read_only_run(plan: Plan, finished: Finished, database: sqlite3.Connection) -> Iterator[Run]:
    """For replaying searches before a run is begun."""
    with closing(Tally(lambda event: None)) as tally:
        models = {part.language: fetch_models(part.cast) for part in plan.parts}
        yield Run.of(plan, models, database, finished, tally)
