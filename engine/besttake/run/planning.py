"""Plan a job for the folder that it is to go into, and refuse one that would cost finished audio unasked."""

from contextlib import suppress
from dataclasses import replace

from besttake.books.book import Book
from besttake.folder.overlap import Overlap
from besttake.folder.recovery import read_finished
from besttake.job import Job
from besttake.plan.plan import Plan, plan_job
from besttake.run.context import read_only_run, to_download
from besttake.run.release import refuse_other_engines, refuse_other_methods, refuse_other_settings
from besttake.store.database import DamagedStoreError, StoreInUseError
from besttake.store.outputs import Outputs


def plan_run(job: Job, book: Book | None = None, may_replace: bool = False) -> Plan:
    plan = replace(plan_job(job, book), may_replace=may_replace)
    # The run itself meets such a store again: it rebuilds a damaged one, and then makes the same checks.
    with suppress(DamagedStoreError, StoreInUseError), read_finished(job.out) as opened:
        if not opened:
            return plan
        finished, database = opened
        overlap, outputs = Overlap(plan, finished), Outputs(job.out, database)
        outputs.claim([], plan.inputs)
        if plan.book and overlap.chapters.edited:
            refuse_other_settings(overlap, outputs.audio_files)
            plan = _with_chapters(plan, plan.book, set(overlap.chapters.edited))
            overlap = Overlap(plan, finished)
        overlap.refuse_losses(outputs.audio_files)
        refuse_other_engines(overlap, outputs.audio_files)
    return plan


def check_methods(plan: Plan) -> None:
    """For a dry run: the check that a run makes once it has its models, if they are on disk."""
    with suppress(StoreInUseError), read_finished(plan.job.out) as opened:
        if opened and len(opened[0]) and not to_download(plan):
            with read_only_run(plan, *opened) as run:
                refuse_other_methods(run, Overlap(plan, run.finished))


def _with_chapters(plan: Plan, book: Book, edited: set[int]) -> Plan:
    """Finished chapters stay in the book, so those that have been edited have to be brought up to date."""
    numbers = edited | {chapter.number for chapter in book.chapters}
    chapters = [chapter for chapter in book.every_chapter if chapter.number in numbers]
    wider = plan_job(plan.job, replace(book, chapters=chapters))
    listed = ", ".join(map(str, sorted(edited)))
    note = f"Chapter {listed} of the finished book no longer matches this job, and is brought up to date too."
    return replace(wider, may_replace=plan.may_replace, warnings=[note, *wider.warnings])
