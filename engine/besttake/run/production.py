"""The one path by which lines are spoken, whatever is then written: a folder, a book or a single file."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from besttake.estimates import record_pace
from besttake.plan import Plan
from besttake.run.events import Noted, OnEvent, Started
from besttake.run.lines import OnLine, OnVoice, read_lines
from besttake.run.models import Models, build_environments, fetch_models
from besttake.run.scripts import check_scripts
from besttake.run.signals import run_until_interrupted
from besttake.run.studio import Studio
from besttake.run.tally import Tally
from besttake.store.database import open_database
from besttake.store.outputs import STORE, Outputs
from besttake.store.takes import TakeStore
from besttake.store.wishes import Wishes
from besttake.workers.pool import Pool


class Production:
    """A plan whose models are on disk, and whose store is open."""

    def __init__(
        self, plan: Plan, models: Mapping[str, Models], database: sqlite3.Connection, tally: Tally
    ) -> None:
        self.plan, self.models, self.tally = plan, models, tally
        self.store, self.wishes = TakeStore(plan.job.out / STORE, database), Wishes(database)
        self.outputs = Outputs(plan.job.out, database, tally.warn)

    def read_lines(self, on_line: OnLine, on_voice: OnVoice = lambda review: None) -> None:
        """Make the takes that the store does not hold. No worker outlives the call."""
        plan, tally = self.plan, self.tally
        self.store.forget_errors()
        tally.tell(Started())
        with plan.crew.links(tally.warn) as links:
            pool = Pool(links, tally)

            async def work() -> None:
                # One language after another, so that a worker holds only one's models.
                for part in plan.parts:
                    studio = Studio(
                        plan, part, self.models[part.language], self.store, self.wishes, pool, tally
                    )
                    before = tally.work()
                    await read_lines(studio, on_line, on_voice)
                    record_pace(plan, part, before, tally.work())

            run_until_interrupted(pool.serve(work))


@contextmanager
def open_production(plan: Plan, on_event: OnEvent) -> Iterator[Production]:
    with closing(Tally(on_event)) as tally:
        plan.crew.check()
        wanted = (files for part in plan.parts for spec in part.cast.specs for files in spec.files)
        if absent := dict.fromkeys(files.source for files in wanted if not files.is_cached()):
            tally.tell(Noted(f"Downloading {', '.join(absent)}. Later runs need no network."))
        tally.begin("fetching models")
        with tally.timing("fetch"):
            # All at the start, so that the last language cannot find its model missing in the small hours.
            models = {part.language: fetch_models(part.cast) for part in plan.parts}
            if not plan.crew.cluster:
                build_environments((part.cast for part in plan.parts), tally.begin)
        check_scripts(plan.parts, models, tally)
        with open_database(plan.job.out / STORE) as database:
            yield Production(plan, models, database, tally)
