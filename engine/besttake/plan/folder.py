"""What a job means for the lines that its folder holds: which stay, and which are made.

docs/output.md has the table of rules that this follows.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from besttake.grouping import grouped
from besttake.keys import content_key
from besttake.plan.plan import Plan, plan_job
from besttake.plan.saved_job import Differences, compare_settings
from besttake.plan.stops import stop_for, text_reasons, voice_reasons
from besttake.store.lines import FinishedLines, LineEntry
from besttake.store.overrides import line_key
from besttake.takes import Flag
from besttake.text.lines import Line

DifferencesByJob = Mapping[tuple[int, str], Differences]
"""By an earlier job's serial number, and the language."""


class Place(NamedTuple):
    """One line in one voice, and where it goes in the folder."""

    language: str
    voice: str
    line: Line
    number: int
    """The line's own, unless a stream adds it to a folder that has used that number."""
    file: str | None
    chapter: int | None
    is_chosen: bool = True
    """False in a finished chapter that --chapters leaves out."""
    earlier: LineEntry | None = None
    """A finished line with the same text and voice. It holds the place until any new one is finished."""
    stays: bool = False

    def holding(self, earlier: LineEntry | None, differences: DifferencesByJob, may_replace: bool) -> "Place":
        if not earlier:
            return self
        changed = differences[earlier.job, earlier.language].changed
        is_asked_for = self.is_chosen and (may_replace or changed or Flag.NO_USABLE_TAKE in earlier.flags)
        # A book is watermarked all through, or not at all.
        is_outdated = earlier.lexicon_key != content_key(self.line.lexicon.entries) or "watermark" in changed
        return self._replace(earlier=earlier, stays=not (is_asked_for or is_outdated))


@dataclass(frozen=True)
class Changes:
    plan: Plan
    """A book's is widened to the chapters that the folder has."""
    places: Sequence[Place]
    """In the order in which they are reported."""
    differences: DifferencesByJob
    vacated: Sequence[LineEntry] = ()
    """The folder's lines that go unless one of the places holds them. Its others are left as they are."""
    job: int | None = None
    """The saved job that the new lines belong to, if they are not a new one's."""

    @property
    def files(self) -> list[str]:
        return self.plan.files if self.plan.book else [place.file for place in self.places if place.file]


def match_text(plan: Plan, finished: FinishedLines, may_replace: bool) -> Changes:
    """A text stands for all the folder's lines in its languages, and a book for the whole folder."""
    entries, chosen = finished.entries(), {each.number for each in plan.book.chapters} if plan.book else set()
    other_kind = [entry for entry in entries if bool(entry.chapter) != bool(plan.book)]
    covered = [
        e for e in entries if (e.chapter if plan.book else e.file and e.language in plan.assignments.lines)
    ]
    lacking, chapters = text_reasons(plan, covered)
    wide, differences = _widened(plan, chosen | chapters), differences_from(finished, covered, plan)
    other_voices, lost = voice_reasons(wide, entries, covered)
    if not may_replace:
        stop_for(plan, other_kind, lacking or other_voices, differences.values())
    elif lost:
        wide = _widened(
            plan, chosen | text_reasons(plan, [entry for entry in covered if entry not in lost])[1]
        )
    by_file, places = {(entry.file, entry.key): entry for entry in covered if entry.file}, []
    by_key = grouped(sorted(covered, key=lambda entry: entry.number), lambda entry: entry.key)
    for place, key in places_of(wide):
        earlier = by_file.get((place.file or "", key)) or _nearest(by_key.get(key, ()), place.number)
        place = place._replace(is_chosen=not place.chapter or place.chapter in chosen)
        places.append(place.holding(earlier, differences, may_replace))
    if plan.book:
        places.sort(key=lambda place: place.number)
    return Changes(wide, places, differences, [*other_kind, *covered])


def places_of(plan: Plan) -> Iterator[tuple[Place, str]]:
    """Each with its line's key."""
    keys, chapters = {voice.name: voice.key for voice in plan.slices}, plan.book.chapters if plan.book else ()
    chapter_of = {line.number: chapter.number for chapter in chapters for line in chapter.lines}
    for language in plan.assignments.lines:
        for name, line, voice in plan.assignments.files(language):
            file = None if plan.book else f"{language}/{name}"
            place = Place(language, voice, line, line.number, file, chapter_of.get(line.number))
            yield place, line_key(language, keys[voice], line.text)


def differences_from(finished: FinishedLines, entries: Sequence[LineEntry], plan: Plan) -> DifferencesByJob:
    """From the jobs that made these lines, and the last to finish, which may have given only a title."""
    last = {code: serial for serial, job in finished.jobs.items() if job.is_finished for code in job.engines}
    names = {(entry.job, entry.language) for entry in entries}
    names |= {(last[language], language) for _, language in names if language in last}
    return {
        (serial, language): compare_settings(finished.jobs[serial], plan, part)
        for serial, language in sorted(names)
        for part in plan.parts
        if part.language == language
    }


def _nearest(entries: Sequence[LineEntry], number: int) -> LineEntry | None:
    at = bisect_left(entries, number, key=lambda entry: entry.number)
    return min(entries[max(0, at - 1) : at + 1], key=lambda entry: abs(entry.number - number), default=None)


def _widened(plan: Plan, chapters: set[int]) -> Plan:
    if not plan.book or len(chapters) == len(plan.book.chapters):
        return plan
    wide = plan_job(plan.job, plan.book.with_chapters(chapters), sliced=plan)
    return replace(wide, placement=plan.placement)
