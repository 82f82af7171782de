"""`run --stream` of standard input: speak rows as they arrive, with the models loaded throughout."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO

from besttake.commands.render import check_against_folder
from besttake.commands.stream_source import StreamPlaces, StreamPlanner
from besttake.errors import BesttakeError, InputError
from besttake.job import Job
from besttake.plan.plan import Plan
from besttake.results.summary import Summary
from besttake.run.context import Policy, Run
from besttake.run.events import Event, LineFinished, OnEvent, RowRefused, Warned
from besttake.run.pipeline import speak
from besttake.sinks.folder import FolderSink
from besttake.text.readers.arriving import BadRow
from besttake.text.readers.files import STDIN_NAME

LATENCY = Policy(in_text_order=True, awaited_lines=16, caches_audition=True, is_whole_text=False)
"""A group of more lines than that is better served by full batches."""


class Stream:
    """Call `first_plan`, which waits for a line that can be spoken, and then `render` with it.

    Lines are answered in their order, and each bad row by a `RowRefused` in its place.
    """

    def __init__(self, job: Job, source: BinaryIO, may_replace: bool, on_event: OnEvent) -> None:
        self.rows_refused = 0
        self._planner, self._may_replace, self._on_event = StreamPlanner(job, source), may_replace, on_event
        self._bad_rows: deque[BadRow] = deque()
        self._is_answered: dict[int, bool] = {}
        """For each row that has arrived, whether it has been spoken."""
        self._warned: set[str] = set()
        self._plans = self._plan_groups()

    def first_plan(self) -> Plan:
        """It settles the workers, whatever languages come later."""
        if not (plan := next(self._plans, None)):
            cause = "none of its rows can be spoken" if self.rows_refused else "there is no text in it"
            raise InputError(f"{STDIN_NAME}: {cause}. Write one item on each line.")
        self._warned.update(plan.warnings)  # They are the caller's to show, as for any plan.
        return check_against_folder(
            plan.awaited() if LATENCY.awaits(plan) else plan,
            lambda plan, finished: StreamPlaces(finished, self._may_replace).match(plan, finished),
        )

    def render(self, first: Plan, on_event: OnEvent) -> Summary:
        self._on_event = on_event

        def plans() -> Iterator[Plan]:
            yield first
            for plan in self._plans:
                for message in plan.warnings:
                    self._emit(Warned(message))
                yield replace(plan, placement=first.placement)

        return speak(
            plans(), LATENCY, lambda run: _StreamSink(run, self._may_replace, self._is_answered), self._emit
        )

    def _plan_groups(self) -> Iterator[Plan]:
        for plan, bad_rows in self._planner.groups(lambda message: self._emit(Warned(message))):
            lines = [line for each in plan.assignments.lines.values() for line in each] if plan else []
            numbers = [line.number for line in lines] + [row.number for row in bad_rows]
            self._is_answered |= dict.fromkeys(numbers, False)
            self._bad_rows += bad_rows
            self.rows_refused += len(bad_rows)
            if plan:
                yield plan
            self._refuse_rows(before=max(numbers) + 1)

    def _refuse_rows(self, before: int) -> None:
        while self._bad_rows and self._bad_rows[0].number < before:
            row = self._bad_rows.popleft()
            self._on_event(RowRefused(row.number, row.error))

    def _emit(self, event: Event) -> None:
        if isinstance(event, Warned):
            if event.message in self._warned:
                return
            self._warned.add(event.message)
        elif isinstance(event, LineFinished):
            self._is_answered[event.line] = True
            self._refuse_rows(before=event.line)
        self._on_event(event)


class _StreamSink(FolderSink):
    """A stream has no end but its input's, so its folder is finished however it stops."""

    def __init__(self, run: Run, may_replace: bool, is_answered: dict[int, bool]) -> None:
        super().__init__(run, StreamPlaces(run.store.lines, may_replace).match)
        self._is_answered, self._is_finished = is_answered, False
        self._missing_before = {code: job.missing_rows for code, job in run.store.lines.last_jobs().items()}

    def finish(self) -> Summary:
        """A row that was bad or was not reached is missing until a later stream speaks one of its number."""
        assert self._job
        self._is_finished, job = True, self._lines.jobs[self._job]
        rows = {row: False for language in job.engines for row in self._missing_before.get(language, ())}
        missing = sorted(row for row, is_answered in (rows | self._is_answered).items() if not is_answered)
        self._lines.save_job(replace(job, missing_rows=tuple(missing)), self._job)
        return super().finish()

    def close(self) -> None:
        if self._job and not self._is_finished:
            with suppress(BesttakeError, OSError):  # What stopped the stream is the error to report.
                self.finish()
