"""What a job means for its folder's lines: which stay, which it redoes, and which would be lost."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from besttake.books.book import Book, Chapter
from besttake.errors import InputError
from besttake.folder.finished import Finished, LineEntry, Position
from besttake.folder.jobs import SavedJob, named_texts
from besttake.plan import Plan

Key = TypeVar("Key", bound=Hashable)
MOST_LISTED = 10


class ReplaceError(InputError):
    """A job would remove or remake finished audio, and has not been told that it may."""

    @classmethod
    def of(cls, folder: Path, verb: str, reasons: Iterable[str], names: Sequence[str]) -> "ReplaceError":
        more = f" and {len(names) - MOST_LISTED:,} more" if len(names) > MOST_LISTED else ""
        return cls(
            f"{folder}: {'; '.join(dict.fromkeys(reasons))}. This job would {verb} "
            f"{', '.join(names[:MOST_LISTED])}{more}. Add --replace to allow that, or choose another --out."
        )


class Overlap:
    """A job redoes its own languages, or its own chapters. The folder's other lines stay."""

    def __init__(self, plan: Plan, finished: Finished) -> None:
        self.plan, self.jobs = plan, finished.jobs()
        self.lost: dict[LineEntry, str] = {}
        """Each with the reason."""
        self.redone: list[LineEntry] = []
        self.moved: list[tuple[LineEntry, int, Position]] = []
        """A book's lines whose numbers or chapters an edit has changed."""
        self.kept_chapters: set[int] = set()
        self.edited_chapters: set[int] = set()
        """Finished, not chosen now, and no longer what the book says."""
        others, groups = [], grouped(finished.entries(), lambda entry: (entry.job, entry.language))
        self._languages = {language for _, language in groups}
        for (serial, language), entries in groups.items():
            job = self.jobs[serial]
            if job.is_book or plan.book or language in plan.assignments.lines:
                self.lost |= self._lost(job, language, entries)
                others += [entry for entry in entries if entry not in self.lost]
            elif self._rereads(job):
                self.redone += entries  # The language has been edited out of the text.
            else:
                self.lost |= {entry: _NO_ROWS.format(language) for entry in entries if not entry.has_rows}
        if plan.book:
            self._match_chapters(plan.book, others)
        else:
            self.redone += others

    def refuse_losses(self, audio_files: Collection[str]) -> None:
        """`audio_files` are all that besttake has written in the folder."""
        lost = [entry for entry in self.lost if entry.has_audio]
        names, reasons = file_names(lost, audio_files), [self.lost[entry] for entry in lost]
        # With no record of a file's line, nothing shows that it is this job's to remove.
        known, unknown = (
            {*self._languages, *self.plan.assignments.lines},
            set(audio_files) - set(self.plan.files),
        )
        if self.jobs:
            unknown = {name for name in unknown if name.endswith(".wav") and name.split("/")[0] not in known}
        if unknown:
            names, reasons = sorted({*names, *unknown}), [*reasons, "it holds another job's files"]
        if names and not self.plan.may_replace:
            raise ReplaceError.of(self.plan.job.out, "remove or overwrite", reasons, names)

    def _lost(self, job: SavedJob, language: str, entries: Sequence[LineEntry]) -> dict[LineEntry, str]:
        plan = self.plan
        if job.is_book != bool(plan.book) or not self._is_same_text(job, language, entries):
            return dict.fromkeys(
                entries, f"it holds another {'book' if job.is_book else 'text'}, {job.title}"
            )
        keys = {voice.name: voice.key for voice in plan.slices}
        usual = {each for name in plan.assignments.usual for each in (name, keys.get(name)) if each}
        # A recording may be renamed, or replaced under its name.
        gone = [name for name in job.usual_voices if not usual & {name, job.voice_keys.get(name)}]
        reason = f"it holds other voices, {', '.join(gone[:MOST_LISTED])}"
        return {entry: reason for entry in entries if entry.voice in gone}

    def _is_same_text(self, job: SavedJob, language: str, entries: Sequence[LineEntry]) -> bool:
        """The same file, however edited; another with all of its lines; or one that has been moved."""
        plan, folder = self.plan, self.plan.job.out
        paths = [path for texts in job.texts(folder) for path in _texts_of(texts, language)]
        if set(paths) & set(_texts_of(named_texts(plan.job), language)):
            return True
        if plan.book:
            now = {line.text for chapter in plan.book.every_chapter for line in chapter.lines}
        else:
            now = {line.text for line in plan.assignments.lines[language]}
        share = _share({entry.text for entry in entries}, now)
        return share == 1 or (share > 0.5 and not any(path.exists() for path in paths))

    def _rereads(self, job: SavedJob) -> bool:
        """A job that was recovered from the folder's files may have been credited with another's lines."""
        now = named_texts(self.plan.job).items()
        return bool(job.release) and any(
            texts and texts.items() <= now for texts in job.texts(self.plan.job.out)
        )

    def _match_chapters(self, book: Book, entries: Sequence[LineEntry]) -> None:
        chosen = {chapter.number for chapter in book.chapters}
        by_text = defaultdict(list)
        for each in book.every_chapter:
            for text in {line.text for line in each.lines}:
                by_text[text].append(each)
        for number, lines in grouped(sorted(entries, key=_in_order), lambda entry: entry.chapter).items():
            if number is None:
                if len(chosen) < len(book.every_chapter):
                    self.lost |= dict.fromkeys(lines, _NO_ROWS.format("its book"))
                self.redone += lines
                continue
            chapter = _successor(book, number, lines, by_text)
            is_whole = len(lines) >= min(entry.chapter_lines or 0 for entry in lines)
            if chapter and is_whole and chapter.number not in chosen | self.kept_chapters:
                if self._still_says(chapter, lines):
                    self.kept_chapters.add(chapter.number)
                    self.moved += [
                        (entry, line.number, Position(chapter.number, offset, len(lines)))
                        for offset, (entry, line) in enumerate(zip(lines, chapter.lines, strict=True))
                        if (entry.number, number) != (line.number, chapter.number)
                    ]
                    continue
                self.edited_chapters.add(chapter.number)
            self.redone += lines

    def _still_says(self, chapter: Chapter, entries: Sequence[LineEntry]) -> bool:
        """A book must be watermarked all through, or not at all."""
        return [entry.text for entry in entries] == [line.text for line in chapter.lines] and all(
            entry.has_rows and self.jobs[entry.job].settings["watermark"] == self.plan.job.watermark
            for entry in entries
        )


_NO_ROWS = "the tables or run.json of {} are gone or damaged, and repeating that run would restore them"


def grouped(entries: Iterable[LineEntry], key: Callable[[LineEntry], Key]) -> dict[Key, list[LineEntry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return dict(groups)


def file_names(entries: Sequence[LineEntry], audio_files: Collection[str]) -> list[str]:
    """Those that hold these lines. A book's lines are in its M4B and its chapters."""
    chapters = {entry.chapter for entry in entries if not entry.file}

    def holds_some(name: str) -> bool:
        number = name.removeprefix("chapters/").partition("-")[0]
        return name.startswith("chapters/") and (None in chapters or int(number) in chapters)

    of_book = [name for name in audio_files if chapters and (name.endswith(".m4b") or holds_some(name))]
    return sorted({*of_book, *(entry.file for entry in entries if entry.file and entry.has_audio)})


def _in_order(entry: LineEntry) -> tuple[int, int]:
    return entry.chapter or 0, int(entry.place.partition(":")[2]) if entry.chapter else 0


def _texts_of(texts: Mapping[str | None, Path], language: str) -> list[Path]:
    return [texts[language]] if language in texts else list(texts.values())


def _share(texts: Collection[str], among: Collection[str]) -> float:
    """By length, so that headings and short answers, which any two texts share, count for little."""
    return sum(len(text) for text in texts if text in among) / max(1, sum(map(len, texts)))


def _successor(
    book: Book, number: int, entries: Sequence[LineEntry], by_text: Mapping[str, Sequence[Chapter]]
) -> Chapter | None:
    """The chapter that has the most of these lines now. If none has any, the one that has their number."""
    shared: Counter[int] = Counter()
    for text in {entry.text for entry in entries}:
        shared.update({chapter.number: len(text) for chapter in by_text.get(text, ())})
    found = max(shared, key=lambda each: (shared[each], -abs(each - number)), default=number)
    return next((chapter for chapter in book.every_chapter if chapter.number == found), None)
