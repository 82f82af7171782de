"""Check what is to be scored, without loading a model or writing a file."""

import json
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from besttake.errors import InputError
from besttake.job import Job
from besttake.judges.registry import NO_JUDGE
from besttake.metrics.bootstrap import CorpusRow
from besttake.metrics.error_rates import count_errors
from besttake.models.licences import Licence
from besttake.plan.assignments import assign
from besttake.plan.models import ModelChooser, ModelSpecs
from besttake.store.layout import RUN_JSON, STORE, TAKES
from besttake.store.outputs import check_folder
from besttake.submission.files import match_files, normalise_name, open_submission
from besttake.submission.score.real_recordings import AcousticsRow
from besttake.text.languages import language_code
from besttake.text.lines import Line
from besttake.voices.recordings import Voice, list_recordings, load_voices
from besttake.workers.placement import Placement
from besttake.writers.tables import TABLES

SCORE_JSON = "score.json"
SCORE_TABLES = {**TABLES, CorpusRow: "metrics/corpus.csv", AcousticsRow: "metrics/acoustics.csv"}


@dataclass(frozen=True)
class ScorePlan:
    job: Job
    submission: Path
    language: str
    specs: ModelSpecs
    placement: Placement
    licences: dict[str, Licence]
    expected: dict[str, tuple[Line, Voice]]
    """Each line and voice, by the name that its file should have."""
    real: dict[str, Path]
    """The real recordings, by the same names."""

    @property
    def outputs(self) -> list[str]:
        return [SCORE_JSON, *SCORE_TABLES.values()]


def plan_scoring(submission: Path, job: Job, real: Path | None = None) -> ScorePlan:
    """`job` gives the text, voices, judges and output folder. `real` is a folder of real recordings."""
    # A submission is scored as the papers do it, with no quality judge.
    language, chooser = (
        language_code(job.language or ""),
        ModelChooser(job.model_copy(update={"quality": NO_JUDGE})),
    )
    specs, assignments = chooser.judges(language), assign(job)
    voices = {voice.name: voice for voice in load_voices(assignments.voices.values())}
    # A line that is only punctuation has no file in a run either.
    expected = {
        name: (line, voices[voice])
        for name, (line, voice) in assignments.expected(language).items()
        if count_errors(line.text, "", language).chars
    }
    if not expected:
        raise InputError(f"{job.text}: there is nothing to say in any line. Check --text.")
    with open_submission(submission, language) as files:
        if not any(match for _, match, _ in match_files(files, expected)):
            raise _none_named(submission, expected)
    _check_out(job.out, submission, language)
    placement, licences = chooser.placement([specs]), chooser.licences([specs])
    found = _real_recordings(real, expected) if real else {}
    plan = ScorePlan(job, submission, language, specs, placement, licences, expected, found)
    check_folder(job.out, plan.outputs)
    return plan


def default_out(submission: Path, language: str) -> Path:
    """Beside the submission if the usual place is inside it, and numbered if another's scores are there."""
    place = submission.resolve()
    home = place.parent if Path("outputs").resolve().is_relative_to(place) else Path("outputs")
    name = f"score-{place.name.removesuffix('.zip')}-{language_code(language)}"
    folders = chain([home / name], (home / f"{name}-{number}" for number in count(2)))
    return next(folder for folder in folders if _scored_in(folder) in (None, str(place)))


def _scored_in(folder: Path) -> str | None:
    """The path of the submission whose scores are in the folder."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads((folder / SCORE_JSON).read_bytes())["submission"]
    return None


def _real_recordings(folder: Path, expected: Collection[str]) -> dict[str, Path]:
    by_normal_name = {
        normalise_name(unicodedata.normalize("NFC", path.stem)): path for path in list_recordings(folder)
    }
    found = {
        name: by_normal_name[normalise_name(name)]
        for name in expected
        if normalise_name(name) in by_normal_name
    }
    if not found:
        raise _none_named(folder, expected)
    return found


def _check_out(out: Path, submission: Path, language: str) -> None:
    """A run's tables have the same names, and hold figures that scoring could not restore."""
    is_run = (out / RUN_JSON).exists() or (out / language).exists() or (out / STORE / TAKES).exists()
    if is_run or out.resolve().is_relative_to(submission.resolve()):
        raise InputError(
            f"{out}: it holds a run or the submission, which is left as it is. Choose another --out."
        )


def _none_named(place: Path, expected: Collection[str]) -> InputError:
    return InputError(
        f"{place}: no file has a name such as {next(iter(expected))}. Check --language and --voices."
    )
