"""Gather a job's lines, and decide which voices speak each one, into which file."""

import os
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, filterfalse, islice
from pathlib import Path

from besttake import limits
from besttake.books.book import Book
from besttake.errors import InputError, OnWarning, WrongLanguageError, ignore, listed
from besttake.job import Job
from besttake.text.languages.detection import LanguageMismatch, check_language
from besttake.text.lexicon import Lexicon
from besttake.text.lines import Line
from besttake.text.readers.lexicon_file import read_lexicon
from besttake.text.readers.manifests import make_lines, read_lines
from besttake.voices.recordings import find_voices, voice_name


@dataclass(frozen=True)
class Assignments:
    lines: dict[str, list[Line]]
    """By language. A line's `voice`, if it has one, is a key of `voices`."""
    voices: dict[str, Path]
    """Those that speak any line."""
    default_voices: Sequence[str]
    """The voices of a line that names none."""
    warnings: Sequence[str] = ()
    """Of what the job's files hold that is not used."""

    def voices_of(self, line: Line) -> Sequence[str]:
        return [line.voice] if line.voice else self.default_voices

    def file_name(self, language: str, line: Line, voice: str) -> str:
        if not line.id:
            return wav_name(language, line.number, voice)
        return f"{line.id}.wav" if len(self.voices_of(line)) == 1 else f"{line.id}_{voice}.wav"

    def files(self, language: str) -> Iterator[tuple[str, Line, str]]:
        """Each file's name, line and voice."""
        for voice in self.voices:
            for line in self.by_voice.get((language, voice), ()):
                yield self.file_name(language, line, voice), line, voice

    def expected(self, language: str) -> dict[str, tuple[Line, str]]:
        """What a submission in this language should hold, by file name."""
        if language not in self.lines:
            raise InputError(
                f"The text has no line in {language}, only in {', '.join(self.lines)}. Check --language."
            )
        return {name: (line, voice) for name, line, voice in self.files(language)}

    @cached_property
    def by_voice(self) -> dict[tuple[str, str], list[Line]]:
        found: dict[tuple[str, str], list[Line]] = {}
        for language, lines in self.lines.items():
            for line in lines:
                for voice in self.voices_of(line):
                    found.setdefault((language, voice), []).append(line)
        return found


@dataclass(frozen=True)
class GivenLines:
    """Lines that have been read already, and stand in for the job's text."""

    lines: Sequence[Line]
    is_whole: bool = True
    checks_language: bool = False
    """Whether they are refused if they are plainly in another language, and not just warned of."""


def job_lines(
    job: Job,
    book: Book | None = None,
    voices: Collection[str] = (),
    warn: OnWarning = ignore,
    given: GivenLines | None = None,
) -> dict[str, list[Line]]:
    """By language, each with the entries of the lexicon that it holds."""
    lexicon_file = book.lexicon if book else job.lexicon
    lexicon = read_lexicon(lexicon_file, warn)
    by_language: dict[str, list[Line]] = {}
    for language, path in job.texts().items():
        if given:
            lines = list(given.lines)
        elif book:
            lines = [line for chapter in book.chapters for line in chapter.lines]
        elif path:
            lines = read_lines(path, job.encoding, language, voices, warn)
        else:
            skipped = set(job.skipped_lines or ())
            numbers = list(islice(filterfalse(skipped.__contains__, count(1)), len(job.lines)))
            items = [(f"line {number}", item) for number, item in zip(numbers, job.lines, strict=True)]
            lines = make_lines(items, "lines", voices=voices, warn=warn, numbers=numbers)
        for line in lines:
            if not (code := line.language or language):
                raise InputError(f"{line.place}: its language is not given. Add one, such as --language en.")
            entries = (*lexicon.within(line.text).entries, *line.lexicon.entries)
            by_language.setdefault(code, []).append(
                replace(line, lexicon=Lexicon(entries)) if entries else line
            )
    used = {entry for lines in by_language.values() for line in lines for entry in line.lexicon.entries}
    if book and lexicon.entries:
        # An entry for a chapter that is left for another day is not a mistake.
        rest = (line for chapter in book.all_chapters for line in chapter.lines)
        used.update(entry for line in rest for entry in lexicon.within(line.text).entries)
    unused = [repr(entry.written) for entry in lexicon.entries if entry not in used]
    if unused and (not given or given.is_whole):
        warn(f"{lexicon_file}: these entries match no line: {listed(unused, 50)}.")
    return by_language


def language_mismatches(lines: dict[str, list[Line]]) -> Iterator[LanguageMismatch]:
    """A line that states its own language is believed, so it gets at most a warning."""
    for language, each in lines.items():
        for is_stated in (False, True):
            group = [line for line in each if bool(line.language) == is_stated]
            if group and (mismatch := check_language(group, language)):
                yield replace(mismatch, is_sure=False) if is_stated else mismatch


def assign(job: Job, book: Book | None = None, text: GivenLines | None = None) -> Assignments:
    warnings: list[str] = []
    given = find_voices(job.voices, warnings.append)
    lines = job_lines(job, book, given, warnings.append, text)
    # A book's language was decided when it was read.
    for mismatch in () if book else language_mismatches(lines):
        if mismatch.is_sure and (not text or text.checks_language):
            raise WrongLanguageError(mismatch.message)
        warnings.append(mismatch.message)
    default_voices = list(find_voices(job.voices[:1]) if book else given)
    if book and len(default_voices) > 1:
        raise InputError(
            f"{job.voices[0]}: a book has one narrator. Give that recording first, and then this."
        )
    files: dict[tuple[str, Path], Path] = {}
    for line in (line for each in lines.values() for line in each):
        if line.voice and (line.voice, line.folder) not in files:
            files[line.voice, line.folder] = _find_voice(line, line.voice, given, book.voices if book else {})
        elif not (line.voice or default_voices):
            raise InputError(
                "There is no voice to speak in. Give --voices with a recording or a folder of them."
            )
    uses_default = any(not line.voice for each in lines.values() for line in each)
    voices = find_voices([*(given[name] for name in default_voices if uses_default), *files.values()])
    for each in lines.values():
        each[:] = [
            replace(one, voice=voice_name(files[one.voice, one.folder])) if one.voice else one for one in each
        ]
    assignments = Assignments(lines, voices, default_voices, warnings)
    check_names(assignments, {})
    return assignments


def _find_voice(line: Line, written: str, given: dict[str, Path], of_book: Mapping[str, Path]) -> Path:
    """`of_book` has a script's voices, whose tags have been replaced with their paths."""
    path = line.folder / written.replace("\\", "/")
    by_name = {name.casefold(): file for name, file in given.items()}
    if file := by_name.get(unicodedata.normalize("NFC", written).casefold()):
        return file
    if os.path.isfile(path):  # noqa: PTH113 Path's own method raises on an overlong name.
        return path
    if (file := by_name.get(voice_name(path).casefold())) and file.name == written:
        return file
    if name := next((name for name, file in of_book.items() if str(file) == written), None):
        raise InputError(
            f"{line.place}: the voice {name!r} is {written}, which is not there. "
            "Fix its path in the front matter."
        )
    names = [*given, *of_book]
    choices = f"Choose from: {', '.join(names[:20])}; or give" if names else "Give"
    raise InputError(f"{line.place}: no voice named {written!r}. {choices} the path of a recording.")


def check_names(
    assignments: Assignments, taken: Mapping[tuple[str, str], Line]
) -> dict[tuple[str, str], Line]:
    """Each file's line, by language and folded name. None may be among the `taken` ones."""
    files = sum(len(assignments.voices_of(line)) for lines in assignments.lines.values() for line in lines)
    if files > limits.FILES:
        raise InputError(
            f"{files:,} files are over the limit of {limits.FILES:,} for a job. Split its voices."
        )
    own: dict[tuple[str, str], Line] = {}
    for language in assignments.lines:
        for name, line, _ in assignments.files(language):
            # Names that differ only in case are one file on macOS and Windows.
            key = language, name.casefold()
            if (other := taken.get(key) or own.setdefault(key, line)) is not line:
                raise InputError(
                    f"{line.place}: its file, {name}, is also that of {other.place}. Change an id."
                )
    return own


def wav_name(language: str, line: int, voice: str) -> str:
    return f"{language}_{line:03}_{voice}.wav"
