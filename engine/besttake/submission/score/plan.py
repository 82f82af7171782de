"""Check what is to be scored, without loading a model or writing a file."""

import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from besttake.errors import InputError
from besttake.job import Job
from besttake.metrics.bootstrap import CorpusRow
from besttake.metrics.error_rates import count_errors
from besttake.metrics.recipes import OWN_RECIPE, Recipe, find_recipe
from besttake.models.licences import Licence
from besttake.plan.assignments import assign
from besttake.plan.models import ModelChooser, ModelSpecs
from besttake.sinks.tables import OPTIONAL_TABLES, TABLES
from besttake.store.database import check_folder
from besttake.store.layout import REPORT, RUN_JSON, STORE, TAKES
from besttake.submission.files import SubmittedFile, match_files, normalise_name, open_submission
from besttake.submission.score.real_recordings import AcousticsRow
from besttake.submission.score.systems import SCORE_JSON, default_out, folder_name, numbered, system_names
from besttake.text.languages import language_code
from besttake.text.lines import Line
from besttake.voices.recordings import Voice, list_recordings, load_voices
from besttake.workers.placement import Placement

SCORE_TABLES = {**TABLES, CorpusRow: "metrics/corpus.csv", AcousticsRow: "metrics/acoustics.csv"}
SUBMISSION_OUTPUTS = (SCORE_JSON, *SCORE_TABLES.values(), *OPTIONAL_TABLES.values())
MARKDOWN, LATEX, BLIND_KEY = "table.md", "table.tex", "blind-key.csv"
COMPARISON_OUTPUTS = SCORE_JSON, MARKDOWN, LATEX, REPORT, BLIND_KEY
LISTEN = 50

Expected = Mapping[str, tuple[Line, Voice]]
"""Each line and voice, by the name that its file should have."""


@dataclass(frozen=True)
class ScoreOptions:
    """What is asked for beyond a job's settings."""

    out: Path | None = None
    real: Path | None = None
    """A folder of real recordings."""
    recipe: str = OWN_RECIPE
    names: Sequence[str] = ()
    listen: int = LISTEN
    """How many of each language's files the report plays."""
    is_blind: bool = False


@dataclass(frozen=True)
class LanguageTask:
    """What every submission in one language is held to."""

    language: str
    specs: ModelSpecs
    recipe: Recipe | None
    expected: Expected
    real: Mapping[str, Path]
    """The real recordings, by the same names."""
    foreign: Collection[str]
    """The normalised names of the other languages' files."""

    @contextmanager
    def open(self, submission: Path) -> Iterator[list[SubmittedFile]]:
        with open_submission(submission, self.language) as files:
            yield [file for file in files if normalise_name(file.name) not in self.foreign]


@dataclass(frozen=True)
class Entry:
    """One submission in one language."""

    task: LanguageTask
    submission: Path
    system: str
    folder: str
    """That its files' names start with, in the plan's `out`. It is empty if there is no other entry."""


@dataclass(frozen=True)
class ScorePlan:
    job: Job
    options: ScoreOptions
    out: Path
    entries: Sequence[Entry]
    """By language, and then in the order given. A language's first is its baseline."""
    placement: Placement
    licences: dict[str, Licence]
    warnings: Sequence[str]

    @property
    def outputs(self) -> list[str]:
        own = (entry.folder + name for entry in self.entries for name in SUBMISSION_OUTPUTS)
        return [*COMPARISON_OUTPUTS, *own]

    @property
    def tasks(self) -> list[LanguageTask]:
        return list({entry.task.language: entry.task for entry in self.entries}.values())

    @property
    def files(self) -> int:
        return sum(len(entry.task.expected) for entry in self.entries)


def plan_scoring(submissions: Sequence[Path], job: Job, options: ScoreOptions) -> ScorePlan:
    """`job` gives the texts, voices and judges. With no `language`, each is scored in all that it has."""
    chooser = ModelChooser(job)
    all_expected = _expected(job)
    held = [_languages_in(each, all_expected) for each in submissions]
    tasks = [
        _task(language, all_expected, chooser, options)
        for language in all_expected
        if any(language in each for each in held)
    ]
    if options.real and not any(task.real for task in tasks):
        raise _none_named(options.real, tasks[0].expected)
    names = system_names(submissions, list(all_expected), options.names)
    found: list[tuple[LanguageTask, Path, str]] = []
    for task in tasks:
        present = [at for at, each in enumerate(held) if task.language in each]
        systems = numbered([names[at] for at in present])
        found += [(task, submissions[at], name) for at, name in zip(present, systems, strict=True)]
    out = options.out or _default_out([(path, name) for _, path, name in found], tasks)
    folders = numbered([f"{folder_name(name)}-{task.language}" for task, _, name in found])
    entries = [
        Entry(*each, f"{folder}/" * (len(found) > 1)) for each, folder in zip(found, folders, strict=True)
    ]
    for folder in (out, *(out / entry.folder for entry in entries)):
        _check_out(folder, submissions, all_expected)
    all_specs = [task.specs for task in tasks]
    warnings = [note for specs in all_specs for note in specs.notes] + [
        f"{name} has no file in {language}, and is left out there."
        for name in names
        for language in all_expected
        if not any(language in each for other, each in zip(names, held, strict=True) if other == name)
    ]
    placement, licences = chooser.placement(all_specs), chooser.licences(all_specs)
    plan = ScorePlan(job, options, out, entries, placement, licences, list(dict.fromkeys(warnings)))
    check_folder(out, plan.outputs)
    return plan


def _expected(job: Job) -> dict[str, Expected]:
    if job.book.file:
        raise InputError("A book has no file for each line, so it cannot be scored. Give --text.")
    if not (job.text or job.lines or job.languages):
        raise InputError("Give the lines that it should hold, with --text and --language, or with --job.")
    assignments = assign(job)
    voices = {voice.name: voice for voice in load_voices(assignments.voices.values())}
    found: dict[str, Expected] = {}
    for language in [language_code(job.language)] if job.language else assignments.lines:
        # A line that is only punctuation has no file in a run either.
        found[language] = {
            name: (line, voices[voice])
            for name, (line, voice) in assignments.expected(language).items()
            if count_errors(line.text, "", language).chars
        }
        if not found[language]:
            where = job.texts().get(language) or job.text or "lines"
            raise InputError(f"{where}: there is nothing to say in any line. Check --text.")
    return found


def _languages_in(submission: Path, all_expected: Mapping[str, Expected]) -> list[str]:
    held, errors = [], []
    for language, expected in all_expected.items():
        try:
            with open_submission(submission, language) as files:
                if not any(match for _, match, _ in match_files(files, expected)):
                    raise _none_named(submission, expected)
            held.append(language)
        except InputError as error:
            errors.append(error)
    if not held:
        raise errors[0]
    return held


def _task(
    language: str, all_expected: Mapping[str, Expected], chooser: ModelChooser, options: ScoreOptions
) -> LanguageTask:
    expected = all_expected[language]
    everyones = {normalise_name(name) for each in all_expected.values() for name in each}
    return LanguageTask(
        language,
        chooser.judges(language, to_measure=True),
        find_recipe(options.recipe, language),
        expected,
        _real_recordings(options.real, expected) if options.real else {},
        everyones - set(map(normalise_name, expected)),
    )


def _default_out(named: Sequence[tuple[Path, str]], tasks: Sequence[LanguageTask]) -> Path:
    paths, names = zip(*named, strict=True)
    stem = folder_name("-vs-".join(dict.fromkeys(names)))
    if len(paths) == 1:
        stem = paths[0].resolve().name.removesuffix(".zip")
    language = f"-{tasks[0].language}" * (len(tasks) == 1)
    return default_out(paths, f"score-{stem}{language}")


def _real_recordings(folder: Path, expected: Collection[str]) -> dict[str, Path]:
    by_normal_name = {
        normalise_name(unicodedata.normalize("NFC", path.stem)): path for path in list_recordings(folder)
    }
    return {
        name: by_normal_name[normalise_name(name)]
        for name in expected
        if normalise_name(name) in by_normal_name
    }


def _check_out(out: Path, submissions: Sequence[Path], languages: Collection[str]) -> None:
    """A run's tables have the same names, and hold figures that scoring could not restore."""
    is_run = any((out / name).exists() for name in (RUN_JSON, *languages, f"{STORE}/{TAKES}"))
    if is_run or any(out.resolve().is_relative_to(each.resolve()) for each in submissions):
        raise InputError(
            f"{out}: it holds a run or the submission, which is left as it is. Choose another --out."
        )


def _none_named(place: Path, expected: Collection[str]) -> InputError:
    return InputError(
        f"{place}: no file has a name such as {next(iter(expected))}. Check --language and --voices."
    )
