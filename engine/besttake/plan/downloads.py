"""Fetch every model that a job names, and fix the identities that go into keys."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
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
    speakers: Mapping[str, Model]
    recognisers: Mapping[str, Model]
    quality: Model | None = None
    auditors: Mapping[str, Model] = field(default_factory=dict)

    @property
    def choosing_judges(self) -> list[Model]:
        return [*self.speakers.values(), *self.recognisers.values(), *filter(None, [self.quality])]

    def describe(self) -> dict[str, object]:
        speaker, *other_speakers = (model.describe() for model in self.speakers.values())
        optional = {
            "other_speakers": other_speakers,
            "quality": self.quality and self.quality.describe(),
            "auditors": [model.describe() for model in self.auditors.values()],
        }
        return {
            "engines": [model.describe() for model in self.engines.values()],
            "speaker": speaker,
            "recognisers": [model.describe() for model in self.recognisers.values()],
        } | {name: each for name, each in optional.items() if each}


def fetch_models(specs: ModelSpecs) -> Models:
    # First, since only its files can show that a recogniser does not know the language.
    recognisers = {label: _fetch_judge(spec) for label, spec in specs.recognisers.items()}
    return Models(
        {label: _fetch_engine(spec) for label, spec in specs.engines.items()},
        {label: _fetch_judge(spec) for label, spec in specs.speakers.items()},
        recognisers,
        _fetch_judge(specs.quality) if specs.quality else None,
        {label: _fetch_judge(spec) for label, spec in specs.auditors.items()},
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
