"""What this machine has, and what each model still needs. It uses no network and loads no model."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from platformdirs import user_cache_path

from besttake.engines.isolated.environments import is_built
from besttake.engines.registry import ENGINES, engine_spec
from besttake.errors import BesttakeError, describe
from besttake.judges.protocol import QualityJudgeSpec, RecogniserSpec, SpeakerJudgeSpec
from besttake.judges.registry import JUDGES
from besttake.models.devices import cores, find_gpus, free_disk_bytes, memory_bytes
from besttake.models.gpus.builds import dotted, installed_build
from besttake.models.gpus.diagnosis import WITHOUT_GPUS, Diagnosis, torchaudio_problem
from besttake.models.licences import UNKNOWN
from besttake.models.weights import Spec
from besttake.plan.downloads import find_downloads
from besttake.plan.models import stated_licences

_JUDGES_FLAGS = {SpeakerJudgeSpec: "speaker", RecogniserSpec: "asr", QualityJudgeSpec: "quality"}


@dataclass(frozen=True)
class Device:
    name: str
    description: str
    memory_bytes: int
    is_usable: bool = True


@dataclass(frozen=True)
class ModelStatus:
    """One engine or judge, with its published weights."""

    role: str
    name: str
    languages: list[str]
    licence: str
    cached: list[str]
    missing: list[str]
    """What it still needs in order to run in English."""
    download_bytes: int | None = None
    """Of the missing weights, if that is known."""


@dataclass(frozen=True)
class Survey:
    devices: list[Device]
    models: list[ModelStatus]
    has_ray: bool
    cache: str
    free_bytes: int
    warnings: list[str]
    """About the plugins that cannot be used."""
    torch: str
    driver: str | None
    problems: list[str]
    """With the cards, their driver or torch, in the words that a run would use."""


def survey_machine() -> Survey:
    cache = user_cache_path("besttake")
    models, warnings = _survey_models()
    found, build = find_gpus(), installed_build()
    problems = [fault.message("" if found.usable else WITHOUT_GPUS) for fault in found.faults]
    return Survey(
        devices=list(_devices(found)),
        models=models,
        has_ray=bool(find_spec("ray")),
        cache=str(cache),
        free_bytes=free_disk_bytes(cache),
        warnings=warnings,
        torch=str(build),
        driver=found.driver or None,
        problems=list(filter(None, [*problems, found.absence, torchaudio_problem(build)])),
    )


def _devices(found: Diagnosis) -> Iterator[Device]:
    yield Device("cpu", f"{cores()} cores", memory_bytes())
    for gpu in found.gpus:
        description = f"{gpu.card.name}, compute capability {dotted(gpu.card.capability)}"
        yield Device(gpu.device, description, gpu.card.memory_bytes, not gpu.fault)


def _survey_models() -> tuple[list[ModelStatus], list[str]]:
    models, warnings = [], []
    for registry, status in ((ENGINES, _engine_status), (JUDGES, _judge_status)):
        for name in registry:
            warnings += registry.warnings(name)
            try:
                spec_type = registry[name]
                if spec_type.required_files and not spec_type.pretrained:
                    languages, missing = sorted(spec_type.languages), [f"weights, as {name}:SOURCE"]
                    models.append(ModelStatus(_role(spec_type), name, languages, str(UNKNOWN), [], missing))
                else:
                    models.append(status(name))
            except BesttakeError as error:
                warnings.append(str(error))
            except Exception as error:  # A plugin's fault must not hide the other models.
                warnings.append(
                    f"{name}, of the package {registry.distribution(name)}, fails ({describe(error)})."
                )
    return models, warnings


def _engine_status(name: str) -> ModelStatus:
    languages = sorted(ENGINES[name].languages)
    spec = engine_spec(name, _usual_language(languages), {})
    status = _status(name, spec, languages, [engine_spec(name, code, {}) for code in languages])
    if spec.requirements:
        (status.cached if is_built(spec.requirements) else status.missing).append("its environment")
    return status


def _judge_status(name: str) -> ModelStatus:
    spec_type = JUDGES[name]
    return _status(name, spec_type.configure(name, language=_usual_language(spec_type.languages)), [], [])


def _usual_language(languages: Collection[str]) -> str:
    return "en" if "en" in languages or not languages else min(languages)


def _status(
    name: str, spec: Spec[Any], languages: list[str], by_language: Sequence[Spec[Any]]
) -> ModelStatus:
    all_files = {files.source: files for each in by_language for files in each.files}.values()
    cached = dict.fromkeys(files.source for files in (*spec.files, *all_files) if files.is_cached())
    downloads = find_downloads([spec])
    by_source = {each.source: each for each in (*by_language, spec)}
    licences = {source: stated_licences(each)[source] for source, each in by_source.items()}
    varies = "; varies by language" * (len(set(licences.values())) > 1)
    role, licence = _role(type(spec)), f"{licences[spec.source]}{varies}"
    return ModelStatus(
        role, name, languages, licence, list(cached), list(downloads.weights), downloads.total_bytes
    )


def _role(spec_type: type[Spec[Any]]) -> str:
    """The flag that names it."""
    return next((flag for base, flag in _JUDGES_FLAGS.items() if issubclass(spec_type, base)), "engine")
