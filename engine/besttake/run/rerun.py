"""Check a job against the lines that its folder already holds, so that no finished audio is lost unasked.

`folder.overlap` finds what the user's own changes would remove. This also finds the lines that a new release
would make differently, by replaying each line's search against the store. A search that asks for anything
new, or ends with another take, has met a change of method: in an engine, a spoken form, a judge, a default or
the search itself.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from besttake.books.book import Book
from besttake.folder.finished import LineEntry, grouped
from besttake.folder.jobs import SavedJob, release_key
from besttake.folder.overlap import Overlap, ReplaceError, file_names
from besttake.folder.recovery import read_finished
from besttake.job import Job
from besttake.plan.estimates import downloads
from besttake.plan.plan import LanguagePart, Plan, plan_job
from besttake.results.reviews import LineReview
from besttake.run.context import Run, read_only_run
from besttake.run.lines import VoiceRunner
from besttake.run.progress import Progress
from besttake.run.queues import Queues
from besttake.run.session import run_to_end
from besttake.store.database import DamagedStoreError, StoreInUseError
from besttake.store.layout import DAMAGED, STORE
from besttake.store.outputs import Outputs
from besttake.store.overrides import line_key
from besttake.store.review_file import winning_takes
from besttake.store.takes import TakeStore
from besttake.takes import Take

REMAKE_EVERY_TAKE = frozenset(
    "engine engines preset commercial seed slices voice_language max_chars transliterate speed".split()
)
"""Whoever changes one of these settings has asked for new takes."""


class _NotStoredError(Exception):
    """A replay has asked for something that the store lacks."""


class _ReplayStore(TakeStore):
    """A store for a replay, where only a take's row matters and nothing is written."""

    def flac(self, take: Take) -> bytes | None:
        return b"present"

    def settle(self, takes: Iterable[Take], kept: Collection[Take] = ()) -> None:
        pass


def plan_run(job: Job, book: Book | None = None, may_replace: bool = False) -> Plan:
    """`plan_job`, and the checks against the folder that need no model."""
    return check_against_folder(replace(plan_job(job, book), may_replace=may_replace))


def check_against_folder(plan: Plan) -> Plan:
    """A book's plan is widened to the finished chapters that have been edited."""
    job = plan.job
    # The run itself meets such a store again: it rebuilds a damaged one, and then makes the same checks.
    with suppress(DamagedStoreError, StoreInUseError), read_finished(job.out) as opened:
        if not opened:
            return plan
        finished, database = opened
        overlap, outputs = Overlap(plan, finished), Outputs(job.out, database)
        outputs.claim([], plan.inputs)
        if plan.book and overlap.chapters.edited:
            _refuse_other_settings(overlap, outputs.audio_files)
            plan = _with_chapters(plan, plan.book, set(overlap.chapters.edited))
            overlap = Overlap(plan, finished)
        overlap.refuse_losses(outputs.audio_files)
        _refuse_other_engines(overlap, outputs.audio_files)
    return plan


def check_methods(plan: Plan) -> None:
    """For a dry run: the check that a run makes once it has its models, if they are on disk."""
    with suppress(StoreInUseError), read_finished(plan.job.out) as opened:
        if opened and len(opened[0]) and not downloads(plan).weights:
            with read_only_run(plan, *opened) as run:
                refuse_other_methods(run, Overlap(plan, run.finished))


def _refuse_other_engines(overlap: Overlap, audio_files: Collection[str]) -> None:
    """This much is known before any model is fetched."""
    for part, job, entries in _lines_to_check(overlap):
        before, now = job.engines.get(part.language), list(part.specs.engines)
        if before and before != now and not overlap.plan.may_replace:
            reason = (
                f"{part.language} was spoken by {', '.join(before)}, which --engine would keep, "
                f"and the default is now {', '.join(now)}"
            )
            raise ReplaceError.of(overlap.plan.job.out, "remake", [reason], file_names(entries, audio_files))


def _refuse_other_settings(overlap: Overlap, audio_files: Collection[str]) -> None:
    """An edited chapter that was not chosen has only its edits spoken, never all of its lines anew."""
    plan = overlap.plan
    for entries in () if plan.may_replace else overlap.chapters.edited.values():
        if (
            other := overlap.jobs[entries[0].job].other_settings(plan, entries[0].language)
            & REMAKE_EVERY_TAKE
        ):
            reason = f"a chapter that has been edited was made with another {', '.join(sorted(other))}"
            raise ReplaceError.of(plan.job.out, "remake", [reason], file_names(entries, audio_files))


def refuse_other_methods(run: Run, overlap: Overlap) -> None:
    if run.plan.may_replace:
        return
    changed = [
        entry
        for part, job, entries in _lines_to_check(overlap)
        if not _has_new_local_weights(job, run.models[part.language].describe(), part)
        for entry in changed_lines(run, part, job, entries)
    ]
    if changed:
        reason = (
            f"this release of besttake or of a model makes {len(changed):,} of its finished lines differently"
        )
        sources = {(entry.job, entry.language) for entry in changed}
        unset = {
            name
            for job, language in sources
            for name in overlap.jobs[job].other_settings(run.plan, language)
            - overlap.jobs[job].changed_on_purpose(run.plan, language)
        }
        models = [overlap.jobs[job].described["models"].get(language, {}) for job, language in sources]
        former_asr = {
            recogniser["name"]
            for (_, language), before in zip(sources, models, strict=True)
            for recogniser in before.get("recognisers", ())
            if not run.plan.job.choices(language)[1]
            and recogniser["name"] not in run.models[language].recognisers
        }
        if "quality" in unset and not any("quality" in each for each in models):
            reason = "it was made with no quality judge, which --quality none would keep"
        elif not run.plan.job.speaker and any(
            len(run.models[language].speakers) > 1 and "other_speakers" not in before
            for (_, language), before in zip(sources, models, strict=True)
        ):
            reason = "it was made with one speaker judge, which --speaker with its name would keep"
        elif unset:
            reason = f"it was not made with the present default of {', '.join(sorted(unset))}"
        elif former_asr:
            reason = f"it was transcribed by {', '.join(sorted(former_asr))}, which --asr would keep"
        names = file_names(changed, run.outputs.audio_files) or ["them"]
        raise ReplaceError.of(run.plan.job.out, "remake", [reason], names)


def changed_lines(
    run: Run, part: LanguagePart, job: SavedJob, entries: Sequence[LineEntry]
) -> list[LineEntry]:
    # An audit changes no take, so a new one is no change of method.
    plan, models = run.plan, replace(run.models[part.language], auditors={})
    has_same_models = {n: v for n, v in _models(job, part).items() if n != "auditors"} == models.describe()
    if job.release == release_key() and has_same_models and not job.other_settings(plan, part.language):
        return []
    changed: list[LineEntry] = []
    was_rebuilt = (plan.job.out / STORE / DAMAGED).exists()  # So it may lack verdicts that it once had.
    may_be_same_search = not (job.changed_on_purpose(plan, part.language) or was_rebuilt)
    counts = {
        name: len(each)
        for name, each in grouped(run.finished.entries(), lambda e: (e.language, e.voice)).items()
    }
    with closing(Progress(lambda event: None)) as progress:
        store = _ReplayStore(plan.job.out / STORE, run.database)
        replay = replace(run, models={part.language: models}, store=store, progress=progress)
        queues = Queues(replay, [part])
        for queue in queues.all:
            queue.on_work = _not_stored

        async def check_all() -> None:
            by_key = grouped(entries, lambda entry: entry.key)
            for voice in plan.voices(part):
                runner = VoiceRunner(replay, part, voice, queues)
                # With a single line there is no audition, so going to or from one changes the search.
                was_single = any(
                    counts[each.language, each.voice] == 1 for each in entries if each.voice == voice.name
                )
                is_same_search = was_single == plan.has_one_line(part, voice) or plan.job.steady
                is_same_search &= may_be_same_search
                changed.extend(await _replay(replay, runner, by_key, is_same_search))

        run_to_end(check_all())
    return changed


async def _replay(
    run: Run, runner: VoiceRunner, by_key: dict[str, list[LineEntry]], is_same_search: bool
) -> list[LineEntry]:
    """Where the user has changed the search, it is enough that the kept takes are still this method's."""
    audition, changed = None, []
    if is_same_search:
        with suppress(_NotStoredError):
            audition = await runner.audition()
    for line in runner.lines:
        entries = by_key.pop(line_key(runner.part.language, runner.voice.key, line.text), None)
        if not entries or (review := run.finished.review(entries[0])).lexicon != line.lexicon:
            continue
        if not is_same_search or run.overrides.find(review.key).candidates > review.readings_made:
            is_same = True
            with suppress(_NotStoredError):
                is_same = await runner.would_ask_for(line, winning_takes(review))
        else:
            is_same = False
            with suppress(_NotStoredError):
                if audition:
                    is_same = _kept((await runner.run_line(line, audition)).review) == _kept(review)
        changed += [] if is_same else entries
    return changed


def _lines_to_check(overlap: Overlap) -> Iterator[tuple[LanguagePart, SavedJob, list[LineEntry]]]:
    """The lines that the job is to redo, but for those that are pinned or whose remaking was asked for."""
    plan: Plan = overlap.plan
    entries = [entry for entry in overlap.redone if entry.has_audio and not entry.is_pinned]
    groups = grouped(entries, lambda entry: (entry.language, entry.job))
    for part in plan.parts:
        for (language, serial), group in groups.items():
            job = overlap.jobs[serial]
            if language == part.language and not job.changed_on_purpose(plan, language) & REMAKE_EVERY_TAKE:
                yield part, job, group


def _models(job: SavedJob, part: LanguagePart) -> dict[str, Any]:
    return job.described["models"].get(part.language, {})


def _has_new_local_weights(job: SavedJob, now: dict[str, Any], part: LanguagePart) -> bool:
    """A folder's files are the user's to change."""

    def revisions(models: dict[str, Any]) -> dict[str, str]:
        each = [*models["engines"], models["speaker"], *models["recognisers"]] if models else []
        each += [models["quality"]] if "quality" in models else []
        each += models.get("other_speakers", [])
        return {weights["source"]: weights["revision"] for model in each for weights in model["weights"]}

    before = revisions(_models(job, part))
    return any(
        before.get(source, each) != each and Path(source).is_dir() for source, each in revisions(now).items()
    )


def _kept(review: LineReview) -> list[str | None]:
    return [take.audio_sha256 for take in review.kept.takes] if review.kept else []


def _not_stored() -> NoReturn:
    raise _NotStoredError


def _with_chapters(plan: Plan, book: Book, edited: set[int]) -> Plan:
    """Finished chapters stay in the book, so those that have been edited have to be brought up to date."""
    numbers = edited | {chapter.number for chapter in book.chapters}
    wider = plan_job(plan.job, book.with_chapters(numbers))
    listed = ", ".join(map(str, sorted(edited)))
    note = f"Chapter {listed} of the finished book no longer matches this job, and is brought up to date too."
    return replace(wider, may_replace=plan.may_replace, warnings=[note, *wider.warnings])
