"""`retake`: speak some of a folder's own lines again, with more takes or with one that is picked."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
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
from besttake.results.jobs import SavedJob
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
            each.key: _changed(store.overrides.get(each.key, Override()), each, asked) for each in lines
        }
        named = [entry for entry in entries if entry.key in overrides]
        # With no line to speak, the folder is still written again.
        groups = grouped(named, lambda each: (each.job, each.language)) or {
            (entries[0].job, entries[0].language): []
        }
        book = _read_book(folder, finished, entries) if entries[0].chapter else None
        changes = [_plan(folder, finished, *names, own, book, flags) for names, own in groups.items()]
    return Retake(lines, overrides, changes)


def retake(planned: Retake, on_event: OnEvent) -> Summary:
    """No other line is spoken, so none can change."""
    plans, changes = [each.plan for each in planned.changes], iter(planned.changes)

    def open_sink(run: Run) -> FolderSink:
        run.store.overrides.update(planned.overrides)
        write_overrides(run.store.folder, run.store.overrides)
        for line in (line for line in planned.lines if not line.is_pinned):
            run.store.overrides[line.key] = replace(planned.overrides[line.key], rival=line.unmarked)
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
            line for line in finished.lines(among) if line.number in asked.numbers or _can_be_fixed(line)
        ]
    else:
        lines = [finished.line(entry) for entry in among if entry.number in asked.numbers]
    if asked.pick is not None and len(lines) != 1:
        raise InputError(
            f"--pick is for one line, and this names {len(lines)}. "
            "Give one --line, with its --voice or --language."
        )
    return lines


def _can_be_fixed(line: FinishedLine) -> bool:
    """More takes cannot supply what the engine cannot say."""
    return bool(set(line.flags.split()) - {Flag.CHARACTERS_SKIPPED, Flag.NOTHING_TO_SAY})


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
    serial: int,
    language: str,
    named: Sequence[LineEntry],
    book: Book | None,
    flags: Mapping[str, Any],
) -> Changes:
    own, last, names = finished.jobs[serial], finished.last_jobs()[language], {each.voice for each in named}
    # A later stream need not have the voices of an earlier one.
    job = _load(
        folder, own, own if last.is_finished and names - set(last.described["voices"]) else last, language
    )
    if flags:  # Workers are where the flags say, and nowhere that they were last night.
        job = with_flags(job.model_copy(update={"device": [], "ray": None}), flags)
    places = []
    for entry in named:
        lexicon = finished.line(entry).lexicon
        line = Line(entry.number, entry.text, f"line {entry.number}", voice=entry.voice, lexicon=lexicon)
        places.append(
            Place(language, entry.voice, line, entry.number, entry.file, entry.chapter, is_chosen=False)
        )
    paths = find_voices(job.voices)
    if not names <= paths.keys():  # Its text names them.
        paths |= assign(job, book).voices
    voices = {name: path for name, path in paths.items() if name in names}
    plan = plan_job(job, book, Assignments({language: [place.line for place in places]}, voices, []))
    keys = {voice.name: voice.key for voice in plan.slices}
    for entry in named:
        if entry.key != line_key(language, keys.get(entry.voice, ""), entry.text):
            raise InputError(
                f"{folder}: the recording of {entry.voice} has changed since the run. Put it back."
            )
    reviews = {(language, name): finished.audition(language, name) for name in names}
    plan = replace(
        plan, unauditioned={each for each, review in reviews.items() if review and not review.audition}
    )
    return Changes(plan, places, {(serial, language): compare_settings(own, plan, plan.parts[0])}, job=serial)


def _load(folder: Path, own: SavedJob, last: SavedJob, language: str) -> Job:
    """The settings and the engines that made the lines, with the files where the last job found them."""
    if not last.is_finished:
        raise InputError(f"{folder}: a later run there has not finished. Repeat that run first.")
    if not (base := find_base(last, folder)):
        raise InputError(f"{folder}: a voice that its run read is gone. Put it back, or repeat the run.")
    engines, recognisers = load_saved(own.settings, base, folder).choices(language)
    settings = {name: value for name, value in own.settings.items() if name not in INPUTS}
    settings |= {name: value for name, value in last.settings.items() if name in INPUTS}
    models = {"engine": engines or own.engines[language], "asr": recognisers}
    return with_flags(load_saved(settings, base, folder), {"language": language, **models})


def _read_book(folder: Path, finished: FinishedLines, entries: Sequence[LineEntry]) -> Book:
    from besttake.books.parse.reader import read_book

    last = finished.last_jobs()[entries[0].language]
    job = _load(folder, last, last, entries[0].language)
    whole = read_book(job.model_copy(update={"book": job.book.model_copy(update={"chapters": None})}))
    book = whole.with_chapters({entry.chapter for entry in entries})
    lines = [(line.number, line.text) for chapter in book.chapters for line in chapter.lines]
    if lines != [(entry.number, entry.text) for entry in entries]:
        raise InputError(f"{job.book.file}: its text has changed since the run. Repeat the run first.")
    return book
