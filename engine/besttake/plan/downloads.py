"""Fetch every model that a job names, and fix the identities that go into keys."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from besttake.engines.isolated.environments import build_environment, is_built
from besttake.engines.spec import EngineSpec
from besttake.judges.protocol import JudgeSpec
from besttake.models.weights import Model, fetch
from besttake.plan.models import ModelSpecs


@dataclass(frozen=True)
class Models:
    """One language's models, with their weights on disk."""

    engines: Mapping[str, Model]
    speaker: Model
    recognisers: Mapping[str, Model]
    quality: Model | None = None

    def describe(self) -> dict[str, object]:
        return {
            "engines": [model.describe() for model in self.engines.values()],
            "speaker": self.speaker.describe(),
            "recognisers": [model.describe() for model in self.recognisers.values()],
        } | ({"quality": self.quality.describe()} if self.quality else {})


def fetch_models(specs: ModelSpecs) -> Models:
    # First, since only its files can show that a recogniser does not know the language.
    recognisers = {label: _fetch_judge(spec) for label, spec in specs.recognisers.items()}
    return Models(
        {label: _fetch_engine(spec) for label, spec in specs.engines.items()},
        _fetch_judge(specs.speaker),
        recognisers,
        _fetch_judge(specs.quality) if specs.quality else None,
    )


def _fetch_judge(judge: JudgeSpec[Any]) -> Model:
    weights = fetch(judge)
    return Model(judge, weights, dict(judge.settings(weights)) or None)


def _fetch_engine(spec: EngineSpec) -> Model:
    weights = fetch(spec)
    return Model(spec, weights, dict(spec.settings(weights)))


def build_environments(all_specs: Iterable[ModelSpecs], on_build: Callable[[str], None]) -> None:
    for engine in (engine for specs in all_specs for engine in specs.engines.values()):
        if engine.requirements and not is_built(engine.requirements):
            on_build(f"building the environment of {engine.name}")
            build_environment(engine.requirements)
