"""From a job and its data to the lessons that will be trained, and the files that go with them unchanged."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from besttake.adapt.data import Data
from besttake.adapt.job import AdaptJob, CosyVoiceJob, F5Job, OmniVoiceJob
from besttake.adapt.training.lesson import Example, Lesson
from besttake.engines.cosyvoice.spec import TOKENS_PER_S
from besttake.engines.f5.spec import F5Spec
from besttake.engines.f5.tokens import read_vocabulary
from besttake.engines.isolated.environments import build_environment
from besttake.engines.registry import ENGINES
from besttake.engines.spec import EngineSpec
from besttake.errors import InputError, LanguageError
from besttake.models.weights import Weights, fetch
from besttake.plan.models import stated_licences
from besttake.settings import Settings
from besttake.store.layout import SCRATCH, STORE

WORK = "training"


@dataclass
class Course:
    python: Path = Path(sys.executable)
    lessons: list[Lesson] = field(default_factory=list)
    copies: dict[str, Path] = field(default_factory=dict)
    """The base's files that the model needs as they are, by their names in its folder."""
    trained_files: list[str] = field(default_factory=list)
    weights: list[Weights] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """For the model's card, as are the next."""
    bases: dict[str, dict[str, Any]] = field(default_factory=dict)
    licences: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def base_spec(job: AdaptJob, options: Settings, languages: Sequence[str]) -> EngineSpec:
    """The languages' own checkpoint if they share one, and otherwise the English one."""
    configure = partial(ENGINES[job.engine].configure, job.engine)
    try:
        specs = [configure(language, options) for language in languages]
        if all(spec.files == specs[0].files for spec in specs):
            return specs[0]
    except LanguageError:
        pass
    return configure("en", options)


def plan_course(job: AdaptJob, options: Settings, data: Data) -> Course:
    """Fetches the base, and builds its environment if it has one."""
    course = Course()
    match job:
        case F5Job():
            _plan_f5(course, job, options, data)
        case OmniVoiceJob():
            _plan_omnivoice(course, job, options, data)
        case CosyVoiceJob():
            _plan_cosyvoice(course, job, options, data)
    specs = [base_spec(job, options, [each]) for each in data.languages] + [
        base_spec(job, options, data.languages)
    ]
    stated = {source: licence for spec in specs for source, licence in stated_licences(spec).items()}
    course.licences = {each.source: str(stated[each.source]) for each in course.weights}
    return course


def _plan_f5(course: Course, job: F5Job, options: Settings, data: Data) -> None:
    spec = base_spec(job, options, data.languages)
    assert isinstance(spec, F5Spec)
    checkpoint, train = spec.checkpoint, data.train + data.source
    model, vocoder = course.weights = fetch(spec)
    vocabulary = read_vocabulary(model, checkpoint.vocab, checkpoint.pinyin)
    symbols = vocabulary.extended(example.spoken for example in train)
    course.notes.append(
        f"The vocabulary has {vocabulary.size:,} symbols, and gains {len(symbols) - vocabulary.size:,}."
    )
    details = {"checkpoint": asdict(checkpoint), "symbols": symbols, "known": vocabulary.size}
    details |= {"from_scratch": job.arm == "scratch", "recompute": job.recompute}
    course.lessons.append(_lesson(job, "f5", model, details, train, data.dev))
    course.copies = {name: vocoder.folder / name for name in vocoder.files}
    course.trained_files = ["vocab.txt", "model.safetensors"]
    course.options = {"version": checkpoint.version, "pinyin": checkpoint.pinyin}
    base = {
        "model": model.source,
        "vocoder": vocoder.source,
        "weights": checkpoint.weights,
        "vocab": checkpoint.vocab,
    }
    course.bases = dict.fromkeys(data.languages, base | course.options | {"ema": checkpoint.ema})


def _plan_omnivoice(course: Course, job: OmniVoiceJob, options: Settings, data: Data) -> None:
    for language in data.languages:
        (model,) = fetch(base_spec(job, options, [language]))
        train, dev = (
            [each for each in split if each.language == language] for split in (data.train, data.dev)
        )
        details = {"rank": job.rank, "alpha": job.alpha}
        course.lessons.append(_lesson(job, language, model, details, train, dev, folder=language))
        course.copies |= {
            f"{language}/{name}": model.folder / name for name in model.files if name != "model.safetensors"
        }
        course.trained_files.append(f"{language}/model.safetensors")
        course.weights.append(model)
        course.bases[language] = {"model": model.source}


def _plan_cosyvoice(course: Course, job: CosyVoiceJob, options: Settings, data: Data) -> None:
    spec = base_spec(job, options, data.languages)
    train, dev = (
        [each for each in split if each.seconds * TOKENS_PER_S <= job.max_tokens]
        for split in (data.train, data.dev)
    )
    if not (train and dev):
        raise InputError(f"No training or no dev clip fits max_tokens = {job.max_tokens}. Raise it.")
    if dropped := len(data.train + data.dev) - len(train + dev):
        course.notes.append(f"{dropped:,} clips are over {job.max_tokens} speech tokens, and are left out.")
    (model,) = course.weights = fetch(spec)
    course.python = build_environment(spec.requirements) if spec.requirements else course.python
    course.lessons = [_lesson(job, part, model, {}, train, dev) for part in job.lessons(data.languages)]
    course.trained_files = [f"{lesson.name}.pt" for lesson in course.lessons]
    course.copies = {
        name: model.folder / name for name in model.files if name.removesuffix(".pt") not in job.parts
    }
    course.bases = {language: {"model": model.source} for language in data.languages}


def _lesson(
    job: AdaptJob,
    name: str,
    model: Weights,
    details: dict[str, Any],
    train: list[Example],
    dev: list[Example],
    folder: str = "",
) -> Lesson:
    store = job.out.resolve() / STORE
    return Lesson(
        engine=job.engine,
        name=name,
        base=model.folder,
        details=details,
        recipe=job.recipe,
        train=train,
        dev=dev,
        work=store / WORK / name,
        features=store / WORK / "features",
        export=store / SCRATCH / "model" / folder,
    )
