"""The one function that every speaking command calls, with its own source, policy and sink."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import Generic, TypeVar

from besttake.models.budgets import ModelBudget
from besttake.plan.estimates import record_speed
from besttake.plan.plan import LanguagePart, Plan
from besttake.plan.prepared_lines import warn_of_unspeakable
from besttake.results.lines import FinishedLine
from besttake.run.audition_cache import cached_audition
from besttake.run.context import Policy, Run, open_run
from besttake.run.events import OnEvent, Started
from besttake.run.queues import Queues
from besttake.run.scheduler import Background, Scheduler
from besttake.run.session import Session, borrow
from besttake.text.duration import spoken_seconds

Result = TypeVar("Result", covariant=True)


class Sink(ABC, Generic[Result]):
    """Where finished lines go."""

    background: Sequence[Background] = ()
    """Tasks that run on the event loop while lines are spoken."""

    def begin(self, run: Run) -> Plan:
        """Take on the run's plan. Returns it with only the lines that have to be spoken."""
        return run.plan

    @abstractmethod
    def add(self, line: FinishedLine) -> None: ...

    @abstractmethod
    def finish(self) -> Result: ...

    def close(self) -> None:
        """Called last, however the run has ended."""


def speak(
    plans: Iterable[Plan],
    policy: Policy,
    open_sink: Callable[[Run], Sink[Result]],
    on_event: OnEvent,
    session: Session | None = None,
) -> Result:
    """Speak the lines of each plan, as it comes, into the first one's folder."""
    plans = iter(plans)
    with open_run(first := next(plans), policy, on_event) as run, closing(open_sink(run)) as sink:
        run.store.takes.forget_errors()
        on_event(Started())
        on_audition = cached_audition(run)
        with borrow(session) as session:
            for plan in chain([first], plans):
                run = run.with_plan(plan)
                _speak_plan(replace(run, plan=sink.begin(run)), session, sink, on_audition)
        return sink.finish()


def _speak_plan(run: Run, session: Session, sink: Sink[object], on_audition: Callable[[], None]) -> None:
    plan, progress = run.plan, run.progress
    warn_of_unspeakable(plan, run.models, progress.warn)
    # Languages with other models come one after another, so that a worker holds only one set.
    for _, group in groupby(filter(plan.voices, plan.parts), lambda part: run.models[part.language]):
        parts, before = list(group), progress.work()
        progress.expect(_workload(plan, parts))
        queues = Queues(run, parts)
        work = partial(Scheduler(run, parts, queues, sink.add, on_audition).speak, background=sink.background)
        session.serve(plan.placement, queues.all, work, progress, loads_all=run.store.takes.is_empty())
        record_speed(plan, parts, before, progress.work())


def _workload(plan: Plan, parts: Sequence[LanguagePart]) -> ModelBudget:
    lengths = [(spoken_seconds(text), count) for part in parts for text, count in plan.orders(part).items()]
    return ModelBudget(
        slots=sum(count for _, count in lengths),
        speech_s=sum(seconds * count for seconds, count in lengths),
        longest_s=max((seconds for seconds, _ in lengths), default=0) + plan.job.slices.length_s,
    )
