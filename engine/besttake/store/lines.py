"""The one record of each finished line, with the job that made it, its voice's audition and the runs' costs.

A folder's WAVs, tables, report, book and `run.json` are written from here, and are never read back.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from besttake.errors import InputError
from besttake.grouping import grouped
from besttake.keys import content_key
from besttake.metrics.score import outliers
from besttake.results.jobs import Cost, SavedJob
from besttake.results.lines import FinishedLine, VoiceReview
from besttake.takes import Flag, format_flags
from besttake.text.languages import language_code

T = TypeVar("T")
LINE, JOB = TypeAdapter(FinishedLine), TypeAdapter(SavedJob)
COST, AUDITION = TypeAdapter(Cost), TypeAdapter(VoiceReview)


class DamagedRecordError(Exception):
    """A row has passed SQLite's check, and cannot be read even so."""


class LineEntry(NamedTuple):
    """A row of `lines`: a line's place in the folder, and enough to match it without parsing its record."""

    language: str
    voice: str
    number: int
    file: str | None
    chapter: int | None
    job: int
    record: int
    key: str
    text: str
    lexicon_key: str
    flags: str
    has_override: bool
    seconds: float | None
    """The length of its audio, if it has any."""
    similarity: float | None
    sha256: str | None
    """The hash of its WAV."""


class FinishedLines:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._cost_serial = 1 + database.execute("SELECT coalesce(max(serial), 0) FROM costs").fetchone()[0]

    @cached_property
    def jobs(self) -> dict[int, SavedJob]:
        """By serial number, the oldest first."""
        rows = self._database.execute("SELECT serial, record FROM jobs ORDER BY serial")
        return {serial: _parse(JOB, record) for serial, record in rows}

    def last_jobs(self) -> dict[str, SavedJob]:
        return {language: self.jobs[serial] for language, serial in self._last_serials().items()}

    def _last_serials(self) -> dict[str, int]:
        """Each language's last job. No stream finishes a text file's job that was stopped."""
        last: dict[str, int] = {}
        for serial, job in self.jobs.items():
            for language in job.engines:
                before = self.jobs[last.get(language, serial)]
                if job.text_digests or before.is_finished or not before.text_digests:
                    last[language] = serial
        return last

    def save_job(self, job: SavedJob, serial: int | None = None) -> int:
        # A path need not be valid UTF-8, which only the standard library's escapes can carry.
        serial, record = serial or max(self.jobs, default=0) + 1, json.dumps(JOB.dump_python(job))
        with self._database:
            self._database.execute("REPLACE INTO jobs VALUES (?, ?)", [serial, record])
        self.jobs[serial] = _parse(JOB, record)
        return serial

    def require_finished(self, folder: Path) -> SavedJob:
        """The last job, which has to have come to its end."""
        if not self.jobs or not (last := self.jobs[max(self.jobs)]).is_finished:
            raise InputError(f"{folder}: its run has not finished. Repeat the run first.")
        return last

    def unfinished_languages(self, entries: Sequence[LineEntry]) -> list[str]:
        """Those of these lines whose last job was stopped."""
        last = self.last_jobs()
        return sorted(code for code in {each.language for each in entries} if not last[code].is_finished)

    def missing_rows(self) -> list[int]:
        """The rows of streams that were bad or were not reached, and have not been spoken since."""
        return sorted({row for job in self.last_jobs().values() for row in job.missing_rows})

    def costs(self) -> list[Cost]:
        return [
            _parse(COST, row) for (row,) in self._database.execute("SELECT record FROM costs ORDER BY serial")
        ]

    def save_cost(self, cost: Cost) -> None:
        """This run's so far. It commits with the next transaction, so a kill keeps both or neither."""
        self._database.execute("REPLACE INTO costs VALUES (?, ?)", [self._cost_serial, COST.dump_json(cost)])

    def audition(self, language: str, voice: str) -> VoiceReview | None:
        voices = (job.described["voices"] for job in reversed(self.jobs.values()) if language in job.engines)
        key = next((each[voice]["key"] for each in voices if voice in each), None)
        query = "SELECT record FROM auditions WHERE language = ? AND voice_key = ?"
        row = self._database.execute(query, [language, key]).fetchone()
        return row and _parse(AUDITION, row[0])

    def save_audition(self, language: str, voice_key: str, review: VoiceReview) -> None:
        with self._database:
            row = language, voice_key, AUDITION.dump_json(review)
            self._database.execute("REPLACE INTO auditions VALUES (?, ?, ?)", row)

    def entries(self) -> list[LineEntry]:
        """In the order that one job would give them, in whatever order their jobs were run."""
        entries = list(map(LineEntry._make, self._database.execute("SELECT * FROM lines")))
        if not entries or entries[0].chapter:
            return sorted(entries, key=lambda entry: entry.number)
        present, last = {entry.language for entry in entries}, self.jobs[max(self.jobs)]
        tables = map(language_code, last.settings["languages"])
        order = list(last.engines) if present <= last.engines.keys() else [*tables, *sorted(present)]
        return sorted(
            entries, key=lambda each: (order.index(each.language), each.voice.casefold(), each.number)
        )

    def line(self, entry: LineEntry) -> FinishedLine:
        (record,) = self._database.execute(
            "SELECT record FROM records WHERE serial = ?", [entry.record]
        ).fetchone()
        return _parse(LINE, record).placed(entry.voice, entry.number, entry.file)

    def lines(self, entries: Sequence[LineEntry]) -> Iterator[FinishedLine]:
        """Each with the one flag that depends on the others."""
        unlike: set[LineEntry] = set()
        for own in grouped(entries, lambda entry: (entry.language, entry.voice)).values():
            unlike |= outliers({each: (each.seconds, each.similarity or 0) for each in own if each.seconds})
        for entry in entries:
            line = self.line(entry)
            if entry in unlike and not line.is_pinned:
                line = line.with_flags(format_flags([*map(Flag, line.flags.split()), Flag.UNLIKE_THE_REST]))
            yield line

    def check(self) -> None:
        """Read every record, so that any damage shows."""
        self.costs()
        for (record,) in self._database.execute("SELECT record FROM auditions"):
            _parse(AUDITION, record)
        for entry in self.entries():
            if self.line(entry).text != entry.text or entry.language not in self.jobs[entry.job].engines:
                raise DamagedRecordError

    def add(self, line: FinishedLine, job: int, chapter: int | None, sha256: str | None) -> LineEntry:
        """It replaces any line that has its file, or its language, voice and number."""
        record = self._database.execute("INSERT INTO records (record) VALUES (?)", [LINE.dump_json(line)])
        entry = LineEntry(
            *(line.language, line.voice, line.number, line.file, chapter, job, record.lastrowid or 0),
            *(line.key, line.text, content_key(line.lexicon.entries), line.flags),
            line.is_pinned or line.is_retaken,
            line.row.seconds if line.row else None,
            line.row.similarity if line.row else None,
            sha256,
        )
        self.rearrange([], [entry])
        return entry

    def rearrange(self, removed: Iterable[LineEntry], added: Iterable[LineEntry]) -> None:
        """In one transaction, so that a line that moves is never absent."""
        with self._database:
            query = "DELETE FROM lines WHERE language = ? AND voice = ? AND number = ?"
            self._database.executemany(query, (entry[:3] for entry in removed))
            self._database.executemany(
                f"REPLACE INTO lines VALUES ({','.join('?' * len(LineEntry._fields))})", added
            )

    def forget_unused(self, jobs_in_use: Collection[int]) -> None:
        """Drop the records that no line has. Of the other jobs, each language's last one stays."""
        last = {*self._last_serials().values(), max(self.jobs)}
        with self._database:
            self._database.execute("DELETE FROM records WHERE serial NOT IN (SELECT record FROM lines)")
            for serial in self.jobs.keys() - {*jobs_in_use, *last}:
                self._database.execute("DELETE FROM jobs WHERE serial = ?", [serial])
                del self.jobs[serial]


def _parse(kind: TypeAdapter[T], record: str | bytes) -> T:
    try:
        if isinstance(record, bytes):
            return kind.validate_json(record)
        return kind.validate_python(json.loads(record))
    except (ValueError, TypeError):
        raise DamagedRecordError from None
