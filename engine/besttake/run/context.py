"""All that a run's parts share, whatever is then written: a folder, a book or a single file."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from besttake.plan import Plan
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
    store: TakeStore
    wishes: Wishes
    outputs: Outputs
    tally: Tally


@contextmanager
def open_run(plan: Plan, on_event: OnEvent) -> Iterator[Run]:
    with closing(Tally(on_event)) as tally:
        plan.placement.check()
        wanted = (files for part in plan.parts for spec in part.cast.specs for files in spec.files)
        if absent := dict.fromkeys(files.source for files in wanted if not files.is_cached()):
            tally.tell(Noted(f"Downloading {', '.join(absent)}. Later runs need no network."))
        tally.begin("fetching models")
        with tally.timing("fetch"):
            # All at the start, so that the last language cannot find its model missing in the small hours.
            models = {part.language: fetch_models(part.cast) for part in plan.parts}
            if not plan.placement.cluster:
                build_environments((part.cast for part in plan.parts), tally.begin)
        check_scripts(plan.parts, models, tally)
        with open_database(plan.job.out / STORE, warn=tally.warn) as database:
            store, outputs = (
                TakeStore(plan.job.out / STORE, database, tally.warn),
                Outputs(plan.job.out, database, tally.warn),
            )
            yield Run(plan, models, store, Wishes(database), outputs, tally)
