"""What `adapt` was asked for. Each engine's defaults are its paper's, where that gives them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from besttake.adapt.training.lesson import Recipe
from besttake.engines.registry import ENGINES
from besttake.errors import InputError
from besttake.job import ONE_OR_MORE, read_toml
from besttake.settings import JobPath, Settings, Source, parse_settings

Paths = Annotated[list[JobPath], ONE_OR_MORE]


class AdaptJob(Recipe):
    """docs/adapt.md describes each setting."""

    engine: str
    data: Paths = Field(default_factory=list)
    dev: Paths = Field(default_factory=list)
    language: str | None = None
    model: Source | None = None
    out: JobPath = Path("outputs/adapted")
    device: Annotated[list[str], ONE_OR_MORE] = Field(default_factory=list)

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump(include=set(Recipe.model_fields)))

    def lessons(self, languages: Sequence[str]) -> list[str]:
        """The names of the networks that are trained, one after another."""
        return [self.engine]


class F5Job(AdaptJob):
    steps: int = Field(default=10_000, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0, le=1)
    schedule: Literal["constant", "linear", "cosine"] = "linear"
    warmup_share: float = Field(default=0.32, ge=0, le=1)
    batch_s: float = Field(default=80, gt=0)
    arm: Literal["direct", "mix", "scratch"] = "direct"
    source_data: Paths = Field(default_factory=list)
    source_language: str = "en"
    recompute: bool = False


class OmniVoiceJob(AdaptJob):
    steps: int = Field(default=400, ge=1)
    learning_rate: float = Field(default=1e-4, gt=0, le=1)
    schedule: Literal["constant", "linear", "cosine"] = "cosine"
    warmup_share: float = Field(default=0.03, ge=0, le=1)
    batch_s: float = Field(default=120, gt=0)
    rank: int = Field(default=16, ge=1)
    alpha: float = Field(default=16, gt=0)

    def lessons(self, languages: Sequence[str]) -> list[str]:
        return list(languages)


class CosyVoiceJob(AdaptJob):
    steps: int = Field(default=10_000, ge=1)
    learning_rate: float = Field(default=1e-5, gt=0, le=1)
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    warmup_share: float = Field(default=0, ge=0, le=1)
    batch_s: float = Field(default=40, gt=0)
    parts: Annotated[list[Literal["llm", "flow"]], ONE_OR_MORE] = Field(default=["llm", "flow"], min_length=1)
    max_tokens: int = Field(default=512, ge=1)

    def lessons(self, languages: Sequence[str]) -> list[str]:
        return [part for part in ("llm", "flow") if part in self.parts]


JOBS: Mapping[str, type[AdaptJob]] = {"f5": F5Job, "omnivoice": OmniVoiceJob, "cosyvoice": CosyVoiceJob}


def load_adapt_job(engine: str, path: Path | None, flags: Mapping[str, Any]) -> tuple[AdaptJob, Settings]:
    """The job, and the engine's options that give the model to start from. `flags` override the file."""
    if engine not in JOBS:
        raise InputError(f"{engine!r} cannot be adapted. Choose from: {', '.join(JOBS)}.")
    values, place, base = (read_toml(path), str(path), path.parent) if path else ({}, "", Path())
    if values.setdefault("engine", engine) != engine:
        raise InputError(f"{path}: it is a job for {values['engine']}, not {engine}. Name that engine.")
    tables = values.pop("engines", {})
    if not isinstance(tables, dict) or tables.keys() - {engine}:
        raise InputError(f"{path}: engines may hold only the table [engines.{engine}]. Remove the rest.")
    given = parse_settings(JOBS[engine], {"engine": engine, **flags}, "command line")
    job = parse_settings(JOBS[engine], values, place, base)
    update = {name: getattr(given, name) for name in flags}
    if "out" not in job.model_fields_set | flags.keys():
        update["out"] = Path("outputs", path.stem if path else f"adapted-{engine}")
    job = job.model_copy(update=update)
    options = parse_settings(
        ENGINES[engine].options_type, tables.get(engine, {}), f"{place}: [engines.{engine}]", base
    )
    return job, options.model_copy(update={"model": job.model} if job.model else {})
