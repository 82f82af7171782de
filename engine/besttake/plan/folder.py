"""What a job means for the lines that its folder holds: which stay, which are made, and when it has to stop.

docs/output.md has the table of rules that this follows.
"""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from besttake.books.book import Book
from besttake.errors import InputError, listed
from besttake.grouping import grouped
from besttake.keys import content_key
from besttake.plan.assignments import wav_name
from besttake.plan.plan import Plan, plan_job
from besttake.plan.saved_job import Differences, compare_settings
from besttake.store.lines import FinishedLines, LineEntry
from besttake.store.overrides import line_key
from besttake.takes import Flag
from besttake.text.lines import Line
from besttake.text.similar_lines import match_lines

_WITH_FLAGS = (
    "lexicon voice_language watermark speed preset engine speaker asr quality audit commercial "
    "takes exhaustive weight quality_weight seed "
    "book.notes book.title book.author book.cover book.dialogue_voice"
).split()
_FLAGS = {name: name.removeprefix("book.").replace("_", "-") for name in _WITH_FLAGS}
_FLAGS |= {"slices.length_s": "slice-length", "slices.hop_s": "slice-hop", "slices.at_pauses": "fixed-edges"}
_FLAGS |= {f"pauses.{name}_s": f"{name}-pause" for name in ("sentence", "paragraph", "heading")}


class Place(NamedTuple):
    """One line in one voice, and where it goes in the folder."""

    language: str
    voice: str
    line: Line
    number: int
    """The line's own, unless a stream adds it to a folder that has used that number."""
    file: str | None
    chapter: int | None
    earlier: LineEntry | None = None
    """A finished line with the same text and voice. It holds the place until any new one is finished."""
    stays: bool = False
    is_chosen: bool = True
    """False in a finished chapter that --chapters leaves out."""


@dataclass(frozen=True)
class Changes:
    plan: Plan
    """A book's is widened to the chapters that the folder has."""
    places: Sequence[Place]
    """In the order in which they are reported."""
    vacated: Sequence[LineEntry]
    """The folder's lines that these places take the place of. Its others are left as they are."""
    differences: Mapping[tuple[int, str], Differences]
    """From each earlier job, by its serial number and the language."""
    job: int | None = None
    """The saved job that the new lines belong to, if they are not a new one's."""
    adds_only: bool = False
    """Whether the folder's other lines in these languages stay."""

    @property
    def files(self) -> list[str]:
        return self.plan.files if self.plan.book else [place.file for place in self.places if place.file]


def match_text(plan: Plan, finished: FinishedLines, may_replace: bool) -> Changes:
    """A text stands for all the folder's lines in its languages, and a book for the whole folder."""
    entries, chosen = finished.entries(), plan.book.chapters if plan.book else ()
    other_kind = [each for each in entries if bool(each.chapter) != bool(plan.book)]
    covered = [
        each
        for each in entries
        if bool(each.chapter) == bool(plan.book) and (plan.book or each.language in plan.assignments.lines)
    ]
    reasons, chapters = _text_reasons(plan, covered)
    wide = _widened(plan, chapters)
    voice_reasons, lost = _voice_reasons(wide, entries, covered)
    differences = _differences(plan, finished, covered)
    if not may_replace:
        _stop_for(plan, other_kind, reasons or voice_reasons, differences)
    elif lost and plan.book:
        wide = _widened(plan, _text_reasons(plan, [each for each in covered if each not in lost])[1])
    by_key, places = grouped(covered, lambda entry: entry.key), []
    for same in by_key.values():
        same.sort(key=lambda entry: entry.number)
    by_file, numbers = (
        {entry.file: entry for entry in covered if entry.file},
        {each.number for each in chosen},
    )
    for place, key in _places(wide):
        earlier = by_file.get(place.file or "")
        if not earlier or earlier.key != key:
            earlier = _nearest(by_key.get(key, ()), place.number)
        place = place._replace(is_chosen=not place.chapter or place.chapter in numbers)
        places.append(_with_earlier(place, earlier, differences, may_replace))
    if plan.book:
        places.sort(key=lambda place: place.number)
    return Changes(wide, places, [*other_kind, *covered], differences)


class StreamMatcher:
    """A stream adds. A row is found by its id or, if it has none, by its text."""

    def __init__(self) -> None:
        self._entries: list[LineEntry] | None = None

    def __call__(self, plan: Plan, finished: FinishedLines, may_replace: bool) -> Changes:
        vacated = self._read(finished) if self._entries is None else []
        new = {
            (language, voice.name) for language in plan.assignments.lines for voice in plan.slices
        } - self._checked
        if new:
            entries = self._entries or []
            covered = [entry for entry in entries if entry.language in plan.assignments.lines]
            self._differences |= _differences(plan, finished, covered)
            if not may_replace:
                _stop_for(
                    plan, vacated, _voice_reasons(plan, entries, covered, may_lack=True)[0], self._differences
                )
            self._checked |= new
        places = [self._place(place, key, may_replace) for place, key in _places(plan)]
        return Changes(
            plan, sorted(places, key=lambda place: place.line.number), vacated, self._differences, None, True
        )

    def _read(self, finished: FinishedLines) -> list[LineEntry]:
        """Returns a book's lines, which cannot stay beside a stream's."""
        entries = finished.entries()
        self._entries = [entry for entry in entries if entry.file]
        self._by_file = {(entry.file or "").casefold(): entry for entry in self._entries}
        numbered = (each for each in self._entries if each.file == _numbered_file(*each[:3]))
        self._by_text = grouped(reversed([*numbered]), lambda entry: (entry.voice, entry.key))
        self._used = {entry[:3] for entry in self._entries}
        self._highest = max((entry.number for entry in self._entries), default=0)
        self._checked: set[tuple[str, str]] = set()
        self._differences: dict[tuple[int, str], Differences] = {}
        return [entry for entry in entries if not entry.file]

    def _place(self, place: Place, key: str, may_replace: bool) -> Place:
        same_text = self._by_text.get((place.voice, key), [])
        if place.line.id:
            found = self._by_file.get((place.file or "").casefold())
        else:
            found = same_text.pop() if same_text else None
        number = found.number if found and found.voice == place.voice else place.number
        is_free = (place.language, place.voice, number) not in self._used
        if not is_free and not (found and found[:3] == (place.language, place.voice, number)):
            number = self._highest + 1
        self._used.add((place.language, place.voice, number))
        self._highest = max(self._highest, number)
        file = found.file if found else place.file
        if not place.line.id:
            file = _numbered_file(place.language, place.voice, number)
        earlier = found if found and found.key == key else None
        return _with_earlier(
            place._replace(number=number, file=file), earlier, self._differences, may_replace
        )


def _places(plan: Plan) -> Iterator[tuple[Place, str]]:
    """Each with its line's key."""
    keys = {voice.name: voice.key for voice in plan.slices}
    chapters = {
        line.number: each.number for each in (plan.book.chapters if plan.book else ()) for line in each.lines
    }
    for language in plan.assignments.lines:
        for name, line, voice in plan.assignments.files(language):
            file = None if plan.book else f"{language}/{name}"
            place = Place(language, voice, line, line.number, file, chapters.get(line.number))
            yield place, line_key(language, keys[voice], line.text)


def _with_earlier(
    place: Place,
    earlier: LineEntry | None,
    differences: Mapping[tuple[int, str], Differences],
    may_replace: bool,
) -> Place:
    if not earlier:
        return place
    changed = differences[earlier.job, earlier.language].changed
    is_asked_for = may_replace or changed or Flag.NO_USABLE_TAKE in earlier.flags
    # A book is watermarked all through, or not at all.
    is_outdated = earlier.lexicon_key != content_key(place.line.lexicon.entries) or "watermark" in changed
    return place._replace(earlier=earlier, stays=not (is_outdated or (is_asked_for and place.is_chosen)))


def _nearest(entries: Sequence[LineEntry], number: int) -> LineEntry | None:
    at = bisect_left(entries, number, key=lambda entry: entry.number)
    return min(entries[max(0, at - 1) : at + 1], key=lambda entry: abs(entry.number - number), default=None)


def _numbered_file(language: str, voice: str, number: int) -> str:
    return f"{language}/{wav_name(language, number, voice)}"


def _differences(
    plan: Plan, finished: FinishedLines, covered: Sequence[LineEntry]
) -> dict[tuple[int, str], Differences]:
    """From the jobs that made these lines, and the last to finish, which may have given only a title."""
    last = {code: serial for serial, job in finished.jobs.items() if job.is_finished for code in job.engines}
    names = {(entry.job, entry.language) for entry in covered}
    names |= {(last[language], language) for _, language in names if language in last}
    parts = {part.language: part for part in plan.parts}
    return {
        (serial, language): compare_settings(finished.jobs[serial], plan, parts[language])
        for serial, language in sorted(names)
        if language in parts
    }


def _text_reasons(plan: Plan, covered: Sequence[LineEntry]) -> tuple[list[str], set[int]]:
    """What the text lacks of these lines, and the chapters of a book that have them now."""
    if plan.book:
        return _book_reasons(plan.book, covered)
    reasons = []
    for language, entries in grouped(covered, lambda entry: entry.language).items():
        files = {entry.text: entry.file for entry in entries if entry.seconds}
        there = match_lines(files, (line.text for line in plan.assignments.lines[language]))
        if 2 * len(there) < len(files):
            lacking = listed([file for text, file in files.items() if text not in there], 3)
            reasons.append(f"this text lacks most of its finished lines in {language}, as {lacking}")
    return reasons, set()


def _book_reasons(book: Book, covered: Sequence[LineEntry]) -> tuple[list[str], set[int]]:
    chapters_of: dict[str, set[int]] = defaultdict(set)
    for chapter in book.all_chapters if covered else ():
        texts = [line.text for line in chapter.lines]
        # Voice tags cut a sentence into several lines, and their removal joins them again.
        for text in (*texts, *map(" ".join, zip(texts, texts[1:], texts[2:], strict=False))):
            chapters_of[text].add(chapter.number)
    there, lacking, numbers = match_lines((each.text for each in covered), chapters_of), [], set[int]()
    for number, entries in grouped(covered, lambda entry: entry.chapter or 0).items():
        found = [chapters_of[there[entry.text]] for entry in entries if entry.text in there]
        same = book.all_chapters[number - 1].text if number <= len(book.all_chapters) else ""
        found += [{number} for entry in entries if entry.text not in there and entry.text in same]
        if 2 * len(found) < len(entries) or entries[0].language != book.language:
            lacking.append(number)
            continue
        # It is now the chapter with the most of its lines, and any that alone has one of them unchanged.
        votes = Counter(each for holders in found for each in holders)
        numbers.add(max(votes, key=lambda each: (votes[each], each not in numbers, -abs(each - number))))
        numbers.update(*(each for entry in entries if len(each := chapters_of.get(entry.text, ())) == 1))
    return [f"this book lacks its finished chapter {listed(lacking)}"] if lacking else [], numbers


def _widened(plan: Plan, chapters: set[int]) -> Plan:
    book = plan.book
    if not book or chapters <= (chosen := {chapter.number for chapter in book.chapters}):
        return plan
    return replace(
        plan_job(plan.job, book.with_chapters(chapters | chosen), sliced=plan), placement=plan.placement
    )


def _voice_reasons(
    plan: Plan, entries: Sequence[LineEntry], covered: Sequence[LineEntry], may_lack: bool = False
) -> tuple[list[str], set[LineEntry]]:
    """A voice is known by its samples, so it may be renamed. Also returns the lost lines."""
    keys = {voice.name: voice.key for voice in plan.slices}
    reasons, lost, own = [], set(), {entry.voice for entry in covered}
    others = [entry for entry in entries if entry.voice in keys.keys() - own]
    for (language, name), lines in grouped([*covered, *others], lambda entry: entry[:2]).items():
        speaking = [voice for voice in keys if (language, voice) in plan.to_speak]
        if name in keys and any(each.key != line_key(language, keys[name], each.text) for each in lines):
            reasons.append(f"its {language} lines in {name} are from another recording under that name")
        elif name in speaking or name not in own or may_lack:
            continue
        elif all(lines[0].key != line_key(language, keys[voice], lines[0].text) for voice in speaking):
            reasons.append(f"this job lacks {name}, a voice of its finished lines in {language}")
        else:
            continue
        lost.update(lines)
    return reasons, lost


def _stop_for(
    plan: Plan,
    other_kind: Sequence[LineEntry],
    reasons: Sequence[str],
    differences: Mapping[Any, Differences],
) -> None:
    way_out = "Add --replace to go ahead"
    forgotten = {name: value for each in differences.values() for name, value in each.forgotten.items()}
    if other_kind:
        reasons = [f"it holds {'a book' if other_kind[0].chapter else 'the WAVs of a text'}"]
    elif forgotten:
        reasons = [
            f"it was made with {', '.join(_as_given(*each) for each in forgotten.items())}, which this job "
            "does not mention",
            *reasons,
        ]
        way_out = "Give that again, add --replace to go ahead without"
    if reasons:
        raise InputError(f"{plan.job.out}: {'; '.join(reasons[:3])}. {way_out}, or choose another --out.")


def _as_given(name: str, value: object) -> str:
    if name not in _FLAGS:
        return f"{name} = {json.dumps(value, ensure_ascii=False)}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{_FLAGS[name]}" + ("" if isinstance(each, bool) else f" {each}") for each in values)
