"""Say what a job would download, fetch its models, and fix the identities that go into keys."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from besttake.engines.isolated.environments import build_environment, is_built
from besttake.engines.spec import EngineSpec
from besttake.errors import size
from besttake.judges.protocol import JudgeSpec
from besttake.models.weights import Model, Spec, fetch, in_hub_cache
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


@dataclass(frozen=True)
class Downloads:
    """What some models still need from the network."""

    weights: Mapping[str, int | None]
    """By source, the bytes of its large files, if they are known."""
    environments: Sequence[str]
    """The engines whose own packages are yet to be installed."""

    def __bool__(self) -> bool:
        return bool(self.weights or self.environments)

    @property
    def total_bytes(self) -> int | None:
        return None if None in self.weights.values() else sum(filter(None, self.weights.values()))

    def describe(self) -> str:
        listed = [f"{source} ({describe_size(count)})" for source, count in self.weights.items()]
        listed += [f"the packages for {name}'s own environment" for name in self.environments]
        total = f", {size(self.total_bytes)} of weights" if self.total_bytes and len(self.weights) > 1 else ""
        return f"To download once{total}: {', '.join(listed)}."


def describe_size(download_bytes: int | None) -> str:
    if download_bytes is None:
        return "unknown size"
    return size(download_bytes) if download_bytes else "a few small files"


def find_downloads(specs: Iterable[Spec[Any]]) -> Downloads:
    """It uses no network. A file that two models share counts once."""
    sizes: dict[str, dict[str, int]] = {}
    unknown, environments = set(), set()
    for spec in specs:
        for files in (files for files in spec.files if not files.is_cached()):
            published = spec.find_pretrained(files.source)
            listed = published.sizes.items() if published else ()
            if not (wanted := {name: count for name, count in listed if files.includes(name)}):
                unknown.add(files.source)
            sizes.setdefault(files.source, {}).update(
                (name, count) for name, count in wanted.items() if not in_hub_cache(files.source, name)
            )
        if isinstance(spec, EngineSpec) and spec.requirements and not is_built(spec.requirements):
            environments.add(spec.name)
    weights = {source: None if source in unknown else sum(sizes[source].values()) for source in sizes}
    return Downloads(weights, sorted(environments))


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
