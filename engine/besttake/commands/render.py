"""`run` and `book`: speak a whole text or book into its output folder."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from besttake.books.audio.assembler import Assembler
from besttake.books.book import Book, sample_file
from besttake.errors import BesttakeError
from besttake.job import Job
from besttake.plan.folder import match_text
from besttake.plan.plan import Plan, plan_job
from besttake.results.lines import FinishedLine, FlaggedLine
from besttake.results.summary import Summary
from besttake.run.context import Policy, Run
from besttake.run.events import OnEvent
from besttake.run.pipeline import Sink, speak
from besttake.run.session import Session
from besttake.sinks.book import BookSink
from besttake.sinks.folder import FolderSink, Match
from besttake.sinks.tables import BOOK_TABLES, TABLES, output_names
from besttake.store.database import StoreUnavailableError, open_store

THROUGHPUT, IN_ORDER = Policy(), Policy(in_text_order=True)


def plan_run(job: Job, book: Book | None = None, may_replace: bool = False) -> Plan:
    """`plan_job`, and the checks against the folder."""
    return check_against_folder(plan_job(job, book), partial(match_text, may_replace=may_replace))


def check_against_folder(plan: Plan, match: Match) -> Plan:
    """It changes nothing. A store that cannot be read now gets the same checks when the run opens it."""
    with suppress(StoreUnavailableError), open_store(plan.job.out, read_only=True) as store:
        changes = match(plan, store.lines)
        store.outputs.claim(output_names(changes.files, BOOK_TABLES if plan.book else TABLES), plan.inputs)
    return plan


def render(
    plan: Plan,
    on_event: OnEvent = lambda event: None,
    session: Session | None = None,
    may_replace: bool = False,
) -> Summary:
    policy, sink = (IN_ORDER, BookSink) if plan.book else (THROUGHPUT, FolderSink)
    match = partial(match_text, may_replace=may_replace)
    return speak([plan], policy, partial(sink, match=match), on_event, session)


def render_sample(plan: Plan, on_event: OnEvent) -> tuple[Path, list[FlaggedLine]]:
    """A minute of a book, whose takes the whole book reuses. A finished book there is left as it is."""
    return speak([plan], IN_ORDER, _SampleSink, on_event)


class _SampleSink(Sink[tuple[Path, list[FlaggedLine]]]):
    def __init__(self, run: Run) -> None:
        assert run.plan.book
        self._run, self._book, self._lines = run, run.plan.book, list[FinishedLine]()
        run.store.outputs.claim([sample_file(self._book)], run.plan.inputs)

    def add(self, line: FinishedLine) -> None:
        self._lines.append(line)

    def finish(self) -> tuple[Path, list[FlaggedLine]]:
        plan, store = self._run.plan, self._run.store
        if not Assembler(self._book, plan.job.pauses, plan.rate, store.takes, store.outputs).write_sample(
            self._lines
        ):
            raise BesttakeError("No line of the sample has a usable take. Try another voice or --engine.")
        return plan.job.out / sample_file(self._book), [line.flagged for line in self._lines if line.flagged]
