"""A stream's rows: planned in the groups that they arrive in, and found in the folder or added to it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from besttake.errors import InputError, OnWarning, WrongLanguageError
from besttake.grouping import grouped
from besttake.job import Job
from besttake.plan.assignments import GivenLines, assign, check_names, job_lines, wav_name
from besttake.plan.folder import Changes, DifferencesByJob, Place, differences_from, places_of
from besttake.plan.plan import Plan, plan_job
from besttake.plan.stops import stop_for, voice_reasons
from besttake.store.lines import FinishedLines
from besttake.text.languages import language_code
from besttake.text.lines import Line
from besttake.text.readers.arriving import ArrivingLines, BadRow
from besttake.text.readers.files import STDIN_NAME
from besttake.voices.recordings import find_voices


class StreamPlanner:
    def __init__(self, job: Job, source: BinaryIO) -> None:
        self._arriving = ArrivingLines(source, job.encoding)
        self._job, self._voices = job, find_voices(job.voices)
        (self._language,) = job.texts()
        self._lines: list[Line] = []
        self._files: dict[tuple[str, str], Line] = {}
        # What is wrong with the job itself is said before any line is waited for, and is laid to no row.
        trial = [Line(1, "1", STDIN_NAME)] if self._language and self._voices else []
        self._sliced = plan_job(job, assignments=assign(job, text=GivenLines(trial, is_whole=False)))

    def groups(self, warn: OnWarning) -> Iterator[tuple[Plan | None, list[BadRow]]]:
        """Each group's plan, unless all its rows are bad, and its bad rows in order."""
        language = self._language and language_code(self._language)
        while items := self._arriving.take(language, self._voices, warn):
            bad_rows, before = [each for each in items if isinstance(each, BadRow)], len(self._lines)
            plan = self._accept([each for each in items if isinstance(each, Line)], bad_rows)
            if not plan and (accepted := self._lines[before:]):
                plan = self._plan(accepted, checks_language=False)
            yield plan, sorted(bad_rows, key=lambda row: row.number)
        if self._lines:
            job_lines(self._job, warn=warn, given=GivenLines(self._lines))  # It names unused lexicon entries.

    def _accept(self, lines: Sequence[Line], bad_rows: list[BadRow]) -> Plan | None:
        """Their plan, if every one is sound. Otherwise they are halved until each bad one is alone."""
        if not lines:
            return None
        try:
            plan = self._plan(lines, checks_language=not self._lines)
            self._files |= check_names(plan.assignments, self._files)
        except InputError as error:
            if isinstance(error, WrongLanguageError) and self._arriving.has_ended:
                raise
            if isinstance(error, WrongLanguageError) or len(lines) == 1:
                bad_rows += [BadRow(line.number, str(error)) for line in lines]
            else:
                self._accept(lines[: len(lines) // 2], bad_rows)
                self._accept(lines[len(lines) // 2 :], bad_rows)
            return None
        self._lines += lines
        return plan

    def _plan(self, lines: Sequence[Line], checks_language: bool) -> Plan:
        assignments = assign(self._job, text=GivenLines(lines, False, checks_language))
        plan = plan_job(self._job, assignments=assignments, sliced=self._sliced)
        known = self._sliced.slices if plan.slicing == self._sliced.slicing else {}
        self._sliced = replace(plan, slices=known | plan.slices)
        return replace(plan, unauditioned=())


class StreamPlaces:
    """A row is found in the folder by its id or, if it has none, by its text. Any other is added."""

    def __init__(self, finished: FinishedLines, may_replace: bool) -> None:
        entries = finished.entries()
        self._may_replace, self._entries = may_replace, [entry for entry in entries if entry.file]
        self._of_book = [entry for entry in entries if entry.chapter]
        self._by_file = {(entry.file or "").casefold(): entry for entry in self._entries}
        numbered = [entry for entry in self._entries if entry.file == _numbered_file(*entry[:3])]
        self._by_text = grouped(reversed(numbered), lambda entry: (entry.voice, entry.key))
        self._used = {entry[:3] for entry in self._entries}
        self._highest = max((entry.number for entry in self._entries), default=0)
        self._checked: set[tuple[str, str]] = set()
        self._voices: set[str] = set()
        self._differences: DifferencesByJob = {}

    def match(self, plan: Plan, finished: FinishedLines) -> Changes:
        of_book, self._of_book = self._of_book, []
        if plan.to_speak.keys() - self._checked:
            self._checked.update(plan.to_speak)
            self._voices.update(find_voices(plan.job.voices), (voice for _, voice in plan.to_speak))
            covered = [entry for entry in self._entries if entry.language in plan.assignments.lines]
            self._differences = {**self._differences, **differences_from(finished, covered, plan)}
            if not self._may_replace:
                reasons, _ = voice_reasons(plan, self._entries, covered, may_lack=True)
                stop_for(plan, of_book, reasons, self._differences.values())
        in_order = sorted(places_of(plan), key=lambda each: each[0].number)
        if not self._may_replace:
            found = (
                self._by_file.get((place.file or "").casefold()) for place, _ in in_order if place.line.id
            )
            others = [each for each in found if each and each.voice not in self._voices]
            stop_for(plan, [], voice_reasons(plan, [], others)[0], [])
        return Changes(plan, [self._find(place, key) for place, key in in_order], self._differences, of_book)

    def _find(self, place: Place, key: str) -> Place:
        if place.line.id:
            found = self._by_file.get((place.file or "").casefold())
        else:
            found = same.pop() if (same := self._by_text.get((place.voice, key))) else None
        if found and found.voice == place.voice:
            number = found.number
        else:
            is_taken = (place.language, place.voice, place.number) in self._used
            number = self._highest + 1 if is_taken else place.number
        self._used.add((place.language, place.voice, number))
        self._highest = max(self._highest, number)
        file = (found or place).file if place.line.id else _numbered_file(place.language, place.voice, number)
        earlier = found if found and found.key == key else None
        return place._replace(number=number, file=file).holding(earlier, self._differences, self._may_replace)


def _numbered_file(language: str, voice: str, number: int) -> str:
    return f"{language}/{wav_name(language, number, voice)}"
