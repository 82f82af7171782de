"""Plan the lines of a stream in groups, each of those that have arrived together."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import BinaryIO

from besttake.errors import InputError, OnWarning, WrongLanguageError
from besttake.job import Job
from besttake.plan.assignments import GivenLines, assign, check_names, job_lines
from besttake.plan.plan import Plan, plan_job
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
