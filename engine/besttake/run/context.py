"""All that a run's parts share, whatever is then written: a folder, a book or a single file."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace

from besttake.plan.downloads import Models, build_environments, fetch_models
from besttake.plan.estimates import downloads, estimate
from besttake.plan.plan import Plan
from besttake.plan.prepared_lines import check_speakable
from besttake.run.events import Noted, OnEvent
from besttake.run.progress import Progress
from besttake.store.database import Store, open_store


@dataclass(frozen=True)
class Policy:
    """How a command wants its lines spoken. The defaults give the most speech a second."""

    in_text_order: bool = False
    """Whether lines are spoken in the text's order, and not voice by voice."""
    awaited_lines: float = 0
    """Someone waits for each line of a plan that has no more, so no take is held back to fill a batch."""
    first_alone: bool = False
    """Whether no other line is begun until the first is finished."""
    reports_gain: bool = True
    """Whether each line's kept take is compared with its first, and with the held-out speech."""
    caches_audition: bool = False
    """Whether a lone voice's audition is kept in the user's cache for later jobs."""
    is_whole_text: bool = True
    """Whether the first plan is all that there is, and so is refused if none of it can be said."""

    def awaits(self, plan: Plan) -> bool:
        return sum(map(len, plan.assignments.lines.values())) <= self.awaited_lines


@dataclass(frozen=True)
class Run:
    """A plan whose models are on disk, and whose store is open."""

    plan: Plan
    policy: Policy
    models: Mapping[str, Models]
    """By language."""
    store: Store
    progress: Progress

    def with_plan(self, plan: Plan) -> "Run":
        """For further lines in the same folder."""
        known = self.models if plan.job == self.plan.job else {}
        return replace(self, plan=plan, models=_fetch_models(plan, self.progress, known))

    def save_cost(self) -> None:
        """A repeat that has made nothing leaves no trace."""
        if self.progress.takes_made or self.progress.transcripts_made:
            self.store.lines.save_cost(self.progress.cost())


@contextmanager
def open_run(plan: Plan, policy: Policy, on_event: OnEvent) -> Iterator[Run]:
    with closing(Progress(on_event)) as progress:
        plan.placement.check()
        models = _fetch_models(plan, progress, {})
        if policy.is_whole_text:
            check_speakable(plan, models)
        with open_store(plan.job.out, progress.warn) as store:
            run = Run(plan, policy, models, store, progress)
            try:
                yield run
            except BaseException:
                with suppress(sqlite3.Error), store.database:
                    run.save_cost()
                raise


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
    return models
