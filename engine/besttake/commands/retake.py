"""`retake`: speak some of a folder's own lines again, with more takes or with one that is picked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from besttake.books.book import Book
from besttake.errors import InputError, OnWarning
from besttake.grouping import grouped
from besttake.job import Job, with_flags
from besttake.plan.assignments import Assignments, assign
from besttake.plan.folder import Changes, Place
from besttake.plan.plan import plan_job
from besttake.plan.saved_job import INPUTS, compare_settings, find_base, load_saved
from besttake.results.lines import FinishedLine
from besttake.results.summary import Summary
from besttake.run.context import Policy, Run
from besttake.run.events import OnEvent
from besttake.run.pipeline import speak
from besttake.sinks.book import BookSink
from besttake.sinks.folder import FolderSink
from besttake.store.database import open_finished
from besttake.store.lines import FinishedLines, LineEntry
from besttake.store.overrides import Override, line_key, write_overrides
from besttake.takes import Flag, Take
from besttake.text.lines import Line
from besttake.voices.recordings import find_voices

MORE_TAKES = 8
_UNFIXABLE = {Flag.CHARACTERS_SKIPPED, Flag.NOTHING_TO_SAY}
"""More takes cannot supply what the engine cannot say."""


@dataclass(frozen=True)
class RetakeOptions:
    numbers: Collection[int] = ()
    flagged: bool = False
    voice: str | None = None
    language: str | None = None
    takes: int = MORE_TAKES
    """Counted from the finished line's, so that an interrupted retake can simply be repeated."""
    pick: int | None = None
    unpin: bool = False


@dataclass(frozen=True)
class Retake:
    lines: Sequence[FinishedLine]
    """Those that were named."""
    overrides: Mapping[str, Override]
    changes: Sequence[Changes]
    """For each job and language that has any of them, or a line with the same text."""


def plan_retake(folder: Path, asked: RetakeOptions, flags: Mapping[str, Any], warn: OnWarning) -> Retake:
    """`flags` say where the workers are."""
    if not (asked.numbers or asked.flagged):
        raise InputError("No line is named. Give --line N, as the report shows it, or --flagged.")
    with open_finished(folder, warn) as store:
        finished, entries = store.lines, store.lines.entries()
        lines = _named_lines(folder, finished, entries, asked)
        overrides = {
            line.key: _changed(store.overrides.get(line.key, Override()), line, asked) for line in lines
        }
        groups = grouped(
            (each for each in entries if each.key in overrides), lambda each: (each.job, each.language)
        )
        changes = [
            _plan(folder, finished, entries, *names, own, flags)
            for names, own in (groups or {(entries[-1].job, entries[-1].language): []}).items()
        ]
    return Retake(lines, overrides, changes)


def retake(planned: Retake, on_event: OnEvent) -> Summary:
    """No other line is spoken, so none can change."""
    plans, changes = [each.plan for each in planned.changes], iter(planned.changes)

    def open_sink(run: Run) -> FolderSink:
        run.store.overrides.update(planned.overrides)
        write_overrides(run.store.folder, run.store.overrides)
        return (BookSink if run.plan.book else FolderSink)(run, lambda plan, finished: next(changes))

    return speak(plans, Policy(is_whole_text=False), open_sink, on_event)


def _named_lines(
    folder: Path, finished: FinishedLines, entries: Sequence[LineEntry], asked: RetakeOptions
) -> list[FinishedLine]:
    if not entries:
        raise InputError(f"{folder}: no run has finished here. Repeat the run first.")
    among = [e for e in entries if asked.voice in (None, e.voice) and asked.language in (None, e.language)]
    if absent := set(asked.numbers) - {entry.number for entry in among}:
        where = "".join(f" in {each}" for each in (asked.voice, asked.language) if each)
        raise InputError(f"{folder}: there is no line {min(absent)}{where}. The report lists them.")
    if asked.flagged:
        lines = [
            e for e in finished.lines(among) if e.number in asked.numbers or set(e.flags.split()) - _UNFIXABLE
        ]
    else:
        lines = [finished.line(entry) for entry in among if entry.number in asked.numbers]
    if asked.pick is not None and len(lines) != 1:
        raise InputError(
            f"--pick is for one line, and this names {len(lines)}. "
            "Give one --line, with its --voice or --language."
        )
    return lines


def _changed(override: Override, line: FinishedLine, asked: RetakeOptions) -> Override:
    if asked.unpin:
        return Override(override.candidates)
    if asked.pick is None:
        return replace(override, candidates=line.candidates_made + asked.takes)
    candidates: dict[int, tuple[Take, ...]] = {each.number: each.takes for each in line.candidates}
    if asked.pick not in candidates:
        choices = (
            f"Choose from: {', '.join(map(str, sorted(candidates)))}." if candidates else "Try more takes."
        )
        raise InputError(f"Line {line.number} has no usable take {asked.pick}. {choices}")
    return override.pinning(line, candidates[asked.pick])


def _plan(
    folder: Path,
    finished: FinishedLines,
    entries: Sequence[LineEntry],
    serial: int,
    language: str,
    named: Sequence[LineEntry],
    flags: Mapping[str, Any],
) -> Changes:
    """The lines keep their own job's settings. Their voices and book are where the last job found them."""
    own, last = finished.jobs[serial], finished.last_jobs()[language]
    if not last.is_finished:
        raise InputError(f"{folder}: a later run there has not finished. Repeat that run first.")
    if not (base := find_base(last, folder)):
        raise InputError(
            f"{folder}: a voice that its run read is gone. Put it back, or repeat the run with its path."
        )
    settings = {name: value for name, value in own.settings.items() if name not in INPUTS}
    settings |= {name: value for name, value in last.settings.items() if name in INPUTS} | {
        "language": language
    }
    job = load_saved(settings, base, folder)
    # A later default would put another engine's takes among the line's.
    engines, recognisers = load_saved(own.settings, base, folder).choices(language)
    job = with_flags(job, {"engine": engines or own.engines[language], "asr": recognisers})
    if flags:  # Workers are where the flags say, and nowhere that they were last night.
        job = with_flags(job.model_copy(update={"device": [], "ray": None}), flags)
    book = _read_book(job, entries) if job.book.file else None
    records = [(entry, finished.line(entry)) for entry in named]
    lines = [
        Line(e.number, e.text, f"line {e.number}", voice=e.voice, lexicon=line.lexicon) for e, line in records
    ]
    paths, names = find_voices(job.voices), {entry.voice for entry in named}
    if not names <= paths.keys():
        paths |= assign(job, book).voices
    plan = plan_job(job, book, Assignments({language: lines}, {n: paths[n] for n in paths if n in names}, []))
    keys = {voice.name: voice.key for voice in plan.slices}
    for entry in (
        each for each in named if each.key != line_key(language, keys.get(each.voice, ""), each.text)
    ):
        raise InputError(f"{folder}: the recording of {entry.voice} has changed since the run. Put it back.")
    reviews = {name: finished.audition(language, name) for name in names}
    plan = replace(
        plan, unauditioned={(language, n) for n, each in reviews.items() if each and not each.audition}
    )
    place = partial(Place, language, is_chosen=False)
    places = [place(e.voice, line, e.number, e.file, e.chapter) for e, line in zip(named, lines, strict=True)]
    return Changes(
        plan, places, [], {(serial, language): compare_settings(own, plan, plan.parts[0])}, serial, True
    )


def _read_book(job: Job, entries: Sequence[LineEntry]) -> Book:
    from besttake.books.parse.reader import read_book

    whole = job.model_copy(update={"book": job.book.model_copy(update={"chapters": None})})
    book = read_book(whole).with_chapters({entry.chapter for entry in entries})
    if [(e.number, e.text) for e in entries] != [
        (e.number, e.text) for each in book.chapters for e in each.lines
    ]:
        raise InputError(f"{job.book.file}: its text has changed since the run. Repeat the run first.")
    return book
