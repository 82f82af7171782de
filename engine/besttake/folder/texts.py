"""Whether the texts that a folder's jobs read still say what its files do."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from besttake.errors import InputError
from besttake.folder.finished import LineEntry, grouped
from besttake.folder.jobs import text_digests, text_files
from besttake.folder.recovery import load_finished
from besttake.job import Job
from besttake.plan.assignments import job_lines
from besttake.text.languages import language_code
from besttake.text.lines import Line


def narrowed(job: Job, entries: Sequence[LineEntry]) -> Job:
    """To the chapters or languages whose lines it still has in the folder."""
    if job.book.file:
        chapters = ",".join(map(str, sorted({entry.chapter for entry in entries if entry.chapter})))
        return job.model_copy(
            update={"book": job.book.model_copy(update={"chapters": chapters or job.book.chapters})}
        )
    languages = {entry.language for entry in entries}
    tables = {code: table for code, table in job.languages.items() if language_code(code) in languages}
    return job.model_copy(update={"languages": tables}) if tables and not (job.text or job.lines) else job


def says_the_same(lines: Mapping[str, Sequence[Line]], entries: Sequence[LineEntry]) -> bool:
    held = {(entry.language, entry.number, entry.text) for entry in entries}
    languages = {entry.language for entry in entries}
    return held == {(each, line.number, line.text) for each in languages for line in lines.get(each, ())}


def refuse_changed_texts(folder: Path, database: sqlite3.Connection) -> None:
    """A text that is gone is not held against the folder, which may have been sent on alone."""
    finished = load_finished(folder, database, to_write=True)
    jobs, by_job = finished.jobs(), grouped(finished.entries(), lambda entry: entry.job)
    for serial, entries in by_job.items():
        saved = jobs[serial]
        whole = None
        with suppress(InputError):  # It may name an engine that is no longer installed.
            whole = next(filter(text_files, saved.locations(folder)), None)
        if not whole or saved.is_book or not saved.is_finished or text_digests(whole) == saved.text_digests:
            continue
        for language, own in grouped(entries, lambda entry: entry.language).items():
            job = narrowed(whole, own).model_copy(update={"lexicon": None})
            # A later job may have had the file written anew for a language of its own.
            later = {each for other in jobs if other > serial for each in jobs[other].text_digests}
            if set(text_digests(job)) <= later:
                continue
            if not _still_says(job, own, was_hashed=bool(saved.text_digests)):
                raise InputError(
                    f"{text_files(job)[0]}: changed since its lines in {language} were spoken. "
                    "Repeat the run, and pack again."
                )


def _still_says(job: Job, entries: Sequence[LineEntry], was_hashed: bool) -> bool:
    try:
        return says_the_same(job_lines(job), entries)
    except InputError:
        return not was_hashed  # Otherwise it may be the reader that has changed, and not the text.
