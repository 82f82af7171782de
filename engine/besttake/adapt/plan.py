"""Check an `adapt` job, its data and its devices, before any model is fetched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from besttake.adapt import losses
from besttake.adapt.data import read_data
from besttake.adapt.launch import choose_devices
from besttake.engines.adapted import CARD
from besttake.engines.registry import engine_spec
from besttake.engines.spec import EngineSpec
from besttake.engines.training import Recipe, TrainingData, TrainingJob
from besttake.errors import InputError, LanguageError
from besttake.models.devices import lacking_bf16, unused_gpus
from besttake.settings import Settings
from besttake.store.database import check_folder
from besttake.store.schema import Purpose

TRAIN_EXTRA = ("accelerate", "matplotlib")
REPORTS = (CARD, losses.TABLE, losses.PLOT)


@dataclass(frozen=True)
class Adaptation:
    """A job whose data and devices have been checked."""

    job: TrainingJob
    data: TrainingData
    bases: Mapping[str, EngineSpec]
    """By language, the model to start from."""
    devices: Sequence[str]
    recipe: Recipe
    """The job's, in a precision that the devices have."""
    warnings: Sequence[str]

    @property
    def base(self) -> EngineSpec:
        return self.bases[self.data.languages[0]]

    @property
    def steps(self) -> int:
        return self.job.steps * len(self.job.task_names(self.data.languages))


def plan_adaptation(job: TrainingJob, options: Settings) -> Adaptation:
    if missing := [name for name in TRAIN_EXTRA if not find_spec(name)]:
        raise InputError(
            f"adapt needs {' and '.join(missing)}. Install besttake[train], as in: uv sync --extra train"
        )
    data = read_data(job)
    groups = [[each] for each in data.languages] if job.has_model_per_language else [data.languages]
    bases: dict[str, EngineSpec] = {}
    for languages in groups:
        bases |= dict.fromkeys(languages, base := _base_spec(job.engine, options, languages))
        if Path(base.source).is_dir() and Path(base.source).resolve().is_relative_to(job.out.resolve()):
            raise InputError(f"{job.out}: it holds the model to start from. Choose another --out.")
    check_folder(job.out, REPORTS, Purpose.ADAPTED_MODEL)
    devices, recipe = choose_devices(job.device), job.recipe
    warnings = [*data.notes, *([] if job.device else unused_gpus())]
    if recipe.precision == "bf16" and (cards := lacking_bf16(devices)):
        # Not fp16, in which a model that was trained in bf16 may overflow.
        recipe = recipe.model_copy(update={"precision": "fp32"})
        warnings.append(
            f"The {' and the '.join(cards)} cannot compute in bf16, so training is in fp32. "
            'precision = "fp16" in a job file needs less memory, and may overflow.'
        )
    return Adaptation(job, data, bases, devices, recipe, warnings)


def _base_spec(engine: str, options: Settings, languages: Sequence[str]) -> EngineSpec:
    """The languages' own checkpoint if they share one, and otherwise the English one."""
    try:
        specs = [engine_spec(engine, language, {engine: options}) for language in languages]
        if all(spec.files == specs[0].files for spec in specs):
            return specs[0]
    except LanguageError:
        pass
    return engine_spec(engine, "en", {engine: options})
