"""Match the chapters that a folder holds with those that its book has now."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from besttake.books.book import Book, Chapter
from besttake.folder.finished import LineEntry, Position, grouped
from besttake.folder.jobs import SavedJob
from besttake.text.lines import Line
from besttake.voices.recordings import voice_name


@dataclass
class ChapterMatch:
    kept: list[tuple[LineEntry, Position]] = field(default_factory=list)
    """The lines that stay as they are, each with where it is now."""
    edited: dict[int, list[LineEntry]] = field(default_factory=dict)
    """The chapters that were finished, are not chosen now, and have changed, with the lines that they had."""
    has_changed: bool = False
    """Whether any finished chapter has been edited, renumbered or deleted."""


def positions(chapters: Sequence[Chapter]) -> dict[int, Position]:
    """By the line's number."""
    return {
        line.number: Position(line.number, chapter.number, len(chapter.lines))
        for chapter in chapters
        for line in chapter.lines
    }


def match_chapters(
    book: Book,
    chosen: Collection[int],
    entries: Sequence[LineEntry],
    jobs: Mapping[int, SavedJob],
    watermark: bool,
) -> ChapterMatch:
    match, unmatched = ChapterMatch(), {chapter.number: chapter for chapter in book.all_chapters}
    where, changed, seen = positions(book.all_chapters), [], set()
    alike = grouped(book.all_chapters, lambda chapter: tuple(line.text for line in chapter.lines))
    for lines in _whole_chapters(book, entries):
        job, texts = jobs[lines[0].job], tuple(entry.text for entry in lines)
        same = [
            each
            for each in alike.get(texts, ())
            if each.number in unmatched and _has_voices(each, lines, job)
        ]
        if not same:
            # A run that was stopped may have spoken a chapter again, and its lines have been matched first.
            changed += [] if texts in seen else [lines]
            continue
        chapter = unmatched.pop(
            min(same, key=lambda each: abs(each.lines[0].number - lines[0].number)).number
        )
        seen.add(texts)
        match.has_changed |= chapter.lines[0].number != lines[0].number
        if chapter.number in chosen:
            continue
        # A book must be watermarked all through, or not at all.
        if job.settings["watermark"] == watermark and all(entry.has_rows for entry in lines):
            match.kept += [
                (entry, where[line.number]) for entry, line in zip(lines, chapter.lines, strict=True)
            ]
        else:
            match.edited[chapter.number] = lines
    for lines in changed:
        match.has_changed = True
        for number in _successors(lines, unmatched) - set(chosen):
            match.edited.setdefault(number, []).extend(lines)
    return match


def _whole_chapters(book: Book, entries: Sequence[LineEntry]) -> list[list[LineEntry]]:
    """The newest job's first."""
    where = positions(book.all_chapters)
    texts = {line.number: line.text for chapter in book.all_chapters for line in chapter.lines}
    whole = []
    for _, own in sorted(grouped(entries, lambda entry: entry.job).items(), reverse=True):
        own.sort(key=lambda entry: entry.number)
        by_chapter = grouped(own, lambda entry: (entry.chapter, entry.chapter_lines))
        finished = [lines for (_, size), lines in by_chapter.items() if len(lines) >= (size or 0)]
        if all(texts.get(entry.number) == entry.text for entry in own):
            # Its lines are where they were, so the book tells each one's chapter better than the record.
            by_number = grouped(own, lambda entry: where[entry.number].chapter)
            known = {entry for lines in finished for entry in lines}
            finished = [
                lines
                for lines in by_number.values()
                if len(lines) == where[lines[0].number].chapter_lines
                or any(e in known and e.has_audio for e in lines)
            ]
        whole += finished
    return whole


def _has_voices(chapter: Chapter, entries: Sequence[LineEntry], job: SavedJob) -> bool:
    def is_read_by(line: Line, voice: str) -> bool:
        if not line.voice:
            return voice in job.usual_voices
        return voice.casefold() in (
            line.voice.casefold(),
            voice_name(Path(line.voice.replace("\\", "/"))).casefold(),
        )

    return all(is_read_by(line, entry.voice) for line, entry in zip(chapter.lines, entries, strict=True))


def _successors(entries: Sequence[LineEntry], chapters: Mapping[int, Chapter]) -> set[int]:
    """Those that alone have one of its lines, or any with its heading, or the one with its number."""
    by_text = defaultdict(set)
    for number, chapter in chapters.items():
        for line in chapter.lines:
            by_text[line.text].add(number)
    sharing_a_line = {
        number for entry in entries if len(by_text[entry.text]) == 1 for number in by_text[entry.text]
    }
    sharing_the_heading = {
        number for number, chapter in chapters.items() if chapter.lines[0].text == entries[0].text
    }
    return sharing_a_line or sharing_the_heading or chapters.keys() & {entries[0].chapter or 0}
