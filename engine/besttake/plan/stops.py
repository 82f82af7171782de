"""Why a job must not run into a folder: what it lacks of the lines, voices or settings there."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from besttake.books.book import Book
from besttake.errors import InputError, listed
from besttake.grouping import grouped
from besttake.plan.plan import Plan
from besttake.plan.saved_job import Differences
from besttake.store.lines import LineEntry
from besttake.store.overrides import line_key
from besttake.text.similar_lines import match_lines

_WITH_FLAGS = (
    "lexicon voice_language watermark speed preset engine speaker asr quality audit commercial "
    "takes exhaustive weight quality_weight seed "
    "book.notes book.title book.author book.cover book.dialogue_voice"
).split()
_FLAGS = {name: name.removeprefix("book.").replace("_", "-") for name in _WITH_FLAGS}
_FLAGS |= {"slices.length_s": "slice-length", "slices.hop_s": "slice-hop", "slices.at_pauses": "fixed-edges"}
_FLAGS |= {f"pauses.{name}_s": f"{name}-pause" for name in ("sentence", "paragraph", "heading")}


def text_reasons(plan: Plan, covered: Sequence[LineEntry]) -> tuple[list[str], set[int]]:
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


def voice_reasons(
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


def stop_for(
    plan: Plan, other_kind: Sequence[LineEntry], reasons: Sequence[str], differences: Iterable[Differences]
) -> None:
    """`other_kind` are a book's lines where the job is a text, or the reverse."""
    way_out = "Add --replace to go ahead"
    forgotten = {
        name: _as_given(name, value) for each in differences for name, value in each.forgotten.items()
    }
    if other_kind:
        reasons = [f"it holds {'a book' if other_kind[0].chapter else 'the WAVs of a text'}"]
    elif forgotten:
        reasons = [
            f"it was made with {', '.join(forgotten.values())}, which this job does not mention",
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
