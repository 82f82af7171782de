"""Write finished lines into an output folder: their WAVs as they come, and its other files at the end."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from besttake.audio.encode import to_bytes
from besttake.books.audio.assembler import Assembled
from besttake.grouping import grouped
from besttake.keys import content_key, digest
from besttake.plan.folder import Changes, Place
from besttake.plan.plan import Plan
from besttake.plan.saved_job import extended, rebased, save_job
from besttake.results.lines import FinishedLine
from besttake.results.summary import Summary
from besttake.run.context import Run
from besttake.run.events import LineFinished, Noted
from besttake.run.pipeline import Sink
from besttake.sinks.report.page import write_report
from besttake.sinks.run_json import write_run_json
from besttake.sinks.tables import TABLES, Tables, output_names
from besttake.store.layout import REPORT, RUN_JSON
from besttake.store.lines import FinishedLines, LineEntry
from besttake.text.readers.files import STDIN_NAME

Match = Callable[[Plan, FinishedLines], Changes]


class FolderSink(Sink[Summary]):
    tables = TABLES

    def __init__(self, run: Run, match: Match) -> None:
        """`match` finds each plan's lines in the folder."""
        self._run, self._match, self._progress = run, match, run.progress
        self._takes, self._lines, self._outputs = run.store.takes, run.store.lines, run.store.outputs
        self._job: int | None = None
        """The serial number of the job whose lines are being spoken."""
        self._due: deque[Place] = deque()
        """The lines that are yet to be reported, in order."""
        self._ready: dict[tuple[str, str, int], LineEntry] = {}
        self._spoken: dict[tuple[str, str, int], Place] = {}
        self._vacated: set[LineEntry] = set()
        """The lines that the job lacks. They go only at its end, so a job that is stopped removes none."""
        self._is_noted = False

    def begin(self, run: Run) -> Plan:
        changes = self._match(run.plan, self._lines)
        self._outputs.claim(output_names(changes.files, self.tables), changes.plan.inputs)
        self._job = changes.job or self._save_job(run, changes)
        self._start(changes)
        held = self._held_lines(changes)
        before, after = set(changes.vacated) & {place.earlier for place in held}, set(held.values())
        self._lines.rearrange(before - after, after - before)
        self._vacated |= set(changes.vacated) - before - after
        self._ready = {_names(each): held[each] for each in held if each.stays and self._restore(held[each])}
        self._spoken = {_names(each): each for each in changes.places if _names(each) not in self._ready}
        self._due = deque(each for each in changes.places if each.is_chosen or _names(each) in self._spoken)
        by_voice = grouped(self._spoken.values(), lambda place: (place.language, place.voice))
        to_speak = {names: [place.line for place in places] for names, places in by_voice.items()}
        left = replace(changes.plan, to_speak=to_speak)
        self._note_new_methods(run, changes)
        for language, voice in run.plan.to_speak.keys() - to_speak.keys():
            review = self._lines.audition(language, voice)
            takes = sum(map(len, review.audition)) + review.other_takes if review else 0
            self._progress.count_unchanged(f"{language} {voice}", takes)
        self._progress.advance(max(0, run.plan.takes - left.takes))
        self._report_ready()
        return left

    def add(self, line: FinishedLine) -> None:
        place = self._spoken[line.language, line.voice, line.number]
        line = replace(line, embedding=line.embedding if place.chapter else b"")
        with self._progress.timing("write"):
            self._run.save_cost()
            assert self._job
            line = line.placed(place.voice, place.number, place.file)
            self._ready[_names(place)] = self._write(line, self._job, place.chapter)
        self._report_ready()

    def finish(self) -> Summary:
        """Write the tables, the report and `run.json` for all the folder's lines, whichever job made them."""
        entries, jobs, outputs = self._lines.entries(), self._lines.jobs, self._outputs
        if gone := self._vacated.intersection(entries):
            self._lines.rearrange(gone, [])
            entries = self._lines.entries()
        with self._progress.timing("write"):
            for entry in (entry for entry in entries if entry.file and entry.seconds):
                if not (outputs.keep_if_listed(entry.file or "", entry.sha256) or self._restore(entry)):
                    self._progress.warn(f"Some {entry.language} files and takes are gone. Repeat their run.")
            book = self._assemble(entries)
            summary = self._write_tables(entries, book)
            outputs.place(REPORT, write_report(self._run.store))
        outputs.warn_of_removal(outputs.remove_stale())
        self._lines.forget_unused({entry.job for entry in entries})
        for serial, job in list(jobs.items()):
            job = replace(job, is_finished=True) if serial == self._job else job
            self._lines.save_job(rebased(job, outputs.folder), serial)
        rows = self._lines.missing_rows()
        summary = replace(summary, seconds=self._progress.seconds, missing_rows=len(rows))
        with self._run.store.database:
            self._run.save_cost()
            if not self._lines.costs():
                self._lines.save_cost(self._progress.cost())
        missing = sorted(set(self._expected(entries)) - set(summary.paths))
        missing += [f"{STDIN_NAME}: line {row}" for row in rows]
        outputs.write(RUN_JSON, write_run_json(self._lines, entries, missing, summary))
        return summary

    def _start(self, changes: Changes) -> None:
        """Called before any of a plan's lines is reported."""

    def _on_ready(self, place: Place, line: FinishedLine) -> None:
        path = self._outputs.folder / line.file if line.file and line.kept else None
        self._progress.emit(replace(LineFinished.of(line, path), line=place.line.number))

    def _assemble(self, entries: Sequence[LineEntry]) -> Assembled:
        return Assembled([entry.file for entry in entries if entry.file and entry.seconds])

    def _expected(self, entries: Sequence[LineEntry]) -> Sequence[str]:
        return [entry.file for entry in entries if entry.file]

    def _save_job(self, run: Run, changes: Changes) -> int:
        jobs = self._lines.jobs
        if self._job:
            job = extended(jobs[self._job], changes.plan, run.models)
            return self._job if job is jobs[self._job] else self._lines.save_job(job, self._job)
        job = save_job(changes.plan, run.models)
        if not run.plan.job.rate:  # New lines get the sample rate of those that stay.
            staying = (jobs[place.earlier.job] for place in changes.places if place.earlier and place.stays)
            job.described["rate"] = next(staying, job).described["rate"]
        return self._lines.save_job(job)

    def _held_lines(self, changes: Changes) -> dict[Place, LineEntry]:
        """Each place's earlier line, put there. It becomes this job's if this job would make it alike."""
        jobs, own, held = self._lines.jobs, self._job or 0, {}
        alike = {
            (serial, language)
            for (serial, language), each in changes.differences.items()
            if each.is_same and jobs[serial].method(language) == jobs[own].method(language)
        }
        for place in changes.places:
            if entry := place.earlier:
                job = own if place.stays and (entry.job, entry.language) in alike else entry.job
                held[place] = entry._replace(
                    voice=place.voice, number=place.number, file=place.file, chapter=place.chapter, job=job
                )
        return held

    def _note_new_methods(self, run: Run, changes: Changes) -> None:
        for (serial, language), difference in changes.differences.items():
            then = self._lines.jobs[serial].described["models"][language]["engines"]
            is_new = content_key(then) != content_key(run.models[language].describe()["engines"])
            if is_new and not (difference.changed or self._is_noted) and (self._ready or not changes.vacated):
                self._is_noted = True
                note = "The engine has changed since this folder's lines were made. They stay, so new lines"
                self._progress.emit(Noted(f"{note} may sound different. --replace makes them all again."))

    def _report_ready(self) -> None:
        while self._due and (names := _names(self._due[0])) in self._ready:
            line = self._lines.line(self._ready.pop(names))
            if names not in self._spoken:
                self._progress.count_unchanged(line.key, len(line.takes))
            self._on_ready(self._due.popleft(), line)

    def _write(self, line: FinishedLine, job: int, chapter: int | None) -> LineEntry:
        """The record goes first, so that a kill leaves a line whose WAV the next run writes."""
        wav = None
        if line.file and line.kept:
            audio = self._takes.joined(line.kept, line.pauses_s)
            wav = to_bytes(audio.at_rate(self._lines.jobs[job].described["rate"]), "WAV")
        entry = self._lines.add(line, job, chapter, digest(wav) if wav else None)
        if line.file and wav:
            self._outputs.write(line.file, wav)
        return entry

    def _restore(self, entry: LineEntry) -> bool:
        """Write a finished line's WAV again unless it is in place. False if that needs a lost take."""
        if not entry.seconds or (entry.file and self._outputs.holds(entry.file, entry.sha256 or "")):
            return True
        line = self._lines.line(entry)
        if (has_takes := all(map(self._takes.flac, line.kept))) and entry.file:
            self._write(line, entry.job, None)
        return has_takes

    def _write_tables(self, entries: Sequence[LineEntry], book: Assembled) -> Summary:
        jobs, progress = self._lines.jobs, self._progress
        progress.begin("writing the tables and the report")
        engines = {entry.language: jobs[entry.job].engines[entry.language] for entry in entries}
        with closing(Tables(self._outputs.scratch, engines, self.tables)) as tables:
            for line in self._lines.lines(entries):
                tables.add(line.placed(line.voice, line.number, book.files.get(line.number, line.file)))
            tables.write(book.chapters)
            for name, staged in tables.finish().items():
                self._outputs.place(name, staged)
        return Summary(
            *(self._outputs.folder, book.paths, book.chapters, tables.voices, tables.engines, tables.flagged),
            *(progress.takes_made, progress.takes_reused, progress.transcripts_made, progress.seconds),
            audit=tables.audit,
        )


def _names(place: Place) -> tuple[str, str, int]:
    return place.language, place.voice, place.line.number
