"""Choose a job's models, from what it names, its preset and the licences that it allows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, TypeVar

from besttake.engines.registry import ENGINES, engine_spec
from besttake.engines.spec import EngineSpec
from besttake.errors import InputError, LanguageError
from besttake.job import Job
from besttake.judges.protocol import JudgeSpec, QualityJudgeSpec, RecogniserSpec, SpeakerJudgeSpec
from besttake.judges.registry import JUDGES, any_judge_spec, quality_spec, recogniser_spec, speaker_spec
from besttake.models.licences import CLEARED, UNKNOWN, Licence
from besttake.models.weights import Spec
from besttake.plan.presets import PRESETS
from besttake.settings import parse_settings
from besttake.workers.placement import Hardware, Placement

S = TypeVar("S", bound=Spec[Any])


@dataclass(frozen=True)
class ModelSpecs:
    """One language's models, by the names that the tables give them."""

    engines: Mapping[str, EngineSpec]
    speakers: Mapping[str, SpeakerJudgeSpec]
    """The first also orders the slices."""
    recognisers: Mapping[str, RecogniserSpec]
    """The first also transcribes the slices."""
    quality: QualityJudgeSpec | None = None
    auditors: Mapping[str, JudgeSpec[Any]] = field(default_factory=dict)
    """They never choose."""
    notes: Sequence[str] = ()

    @property
    def judges(self) -> list[JudgeSpec[Any]]:
        quality = filter(None, [self.quality])
        return [*self.speakers.values(), *self.recognisers.values(), *quality, *self.auditors.values()]

    @property
    def all(self) -> list[Spec[Any]]:
        return [*self.engines.values(), *self.judges]


class ModelChooser:
    def __init__(self, job: Job) -> None:
        self._job, self._hardware = job, Hardware(job.device, job.ray)

    @cached_property
    def preset(self) -> str:
        return self._job.preset or ("gpu" if self._hardware.has_gpus else "cpu")

    def choose(self, language: str) -> ModelSpecs:
        choices = self._job.choices(language)[0] or [self._preset_engine(language)]
        speaking = []
        refusals = {}
        for choice in choices:
            try:
                speaking.append(self._engine(choice, language))
            except LanguageError as error:
                refusals[choice] = error
        if not speaking:
            raise LanguageError(f"{refusals[choices[0]]} {_other_engines(language, choices)}".strip())
        engines, speed_notes = self._at_speed(_labelled(speaking))
        barred = {label: reason for label, spec in engines.items() if (reason := self._licence_refusal(spec))}
        if len(barred) == len(engines):
            raise InputError(f"{next(iter(barred.values()))} {_WAY_OUT.format('--engine')}")
        judges = self.judges(language)
        notes = [*judges.notes, *(f"{reason} The run goes on without it." for reason in barred.values())]
        notes += speed_notes
        notes += [f"{choice} does not speak {language}, which is left to the others." for choice in refusals]
        notes += [warning for spec in engines.values() for warning in ENGINES.warnings(spec.name)]
        allowed = {label: spec for label, spec in engines.items() if label not in barred}
        return replace(judges, engines=allowed, notes=notes)

    def judges(self, language: str, to_measure: bool = False) -> ModelSpecs:
        """`to_measure` is for figures that others will read, which need one speaker judge's own scale."""
        preset = PRESETS[self.preset]
        usual = preset.speakers[:1] if to_measure else preset.speakers
        speakers = _labelled([speaker_spec(each) for each in self._job.speaker or usual])
        choices = self._job.choices(language)[1] or [preset.asr(language)]
        recognisers = _labelled([recogniser_spec(each, language) for each in choices])
        quality = quality_spec(self._job.quality or preset.quality)
        audit = () if to_measure else self._job.audit or ()
        auditors = _labelled([any_judge_spec(each, language) for each in audit])
        choosing: dict[str, Iterable[JudgeSpec[Any]]] = {
            "--speaker": speakers.values(),
            "--asr": recognisers.values(),
            "--quality": [quality] if quality else [],
        }
        for flag, each in (choosing | {"--audit": auditors.values()}).items():
            for reason in filter(None, map(self._licence_refusal, each)):
                raise InputError(f"{reason} {_WAY_OUT.format(flag)}")
        for label, auditor in auditors.items():
            for flag in (flag for flag, each in choosing.items() if any(_is_same(auditor, s) for s in each)):
                raise InputError(
                    f"{label} chooses takes here, as {flag}, so it cannot audit them. Name another judge."
                )
        tie = "Two recognisers cannot outvote each other, so their error rates are averaged. Add a third."
        # Of two families, the mean is what is wanted.
        is_tie = len(recognisers) == 2 and len(set(map(type, recognisers.values()))) == 1
        notes = [tie] if is_tie else []
        specs = ModelSpecs({}, speakers, recognisers, quality, auditors)
        notes += [warning for spec in specs.judges for warning in JUDGES.warnings(spec.name)]
        notes += self._hardware.warnings if preset.on_gpus else []
        return replace(specs, notes=notes)

    def placement(self, all_specs: Iterable[ModelSpecs]) -> Placement:
        are_light = all(spec.is_light for specs in all_specs for spec in specs.all)
        return self._hardware.placement(PRESETS[self.preset].on_gpus, models_are_light=are_light)

    def licences(self, all_specs: Iterable[ModelSpecs]) -> dict[str, Licence]:
        return {
            source: licence
            for specs in all_specs
            for spec in specs.all
            for source, licence in self._licences(spec)
        }

    def _at_speed(self, engines: dict[str, EngineSpec]) -> tuple[dict[str, EngineSpec], list[str]]:
        """Those that can speak at the job's speed, set to it, and a warning for each of the others."""
        if (speed := self._job.speed) == 1:
            return engines, []
        able, refusals = {}, []
        for label, spec in engines.items():
            try:
                able[label] = _faster(spec, speed)
            except InputError as error:
                refusals.append(str(error))
        if not able:
            names = ", ".join(name for name, each in ENGINES.usable().items() if _has_speed(each))
            raise InputError(f"{refusals[0]} Change --speed or --engine. Engines with a speed: {names}.")
        # One that kept its own pace would make the lines that it wins stand out.
        return able, [f"{reason} The run goes on without it." for reason in refusals]

    def _engine(self, choice: str, language: str) -> EngineSpec:
        source = PRESETS[self.preset].weights.get(choice)
        is_named = getattr(self._job.engines.get(choice), "model", None)
        return engine_spec(
            f"{choice}:{source}" if source and not is_named else choice, language, self._job.engines
        )

    def _preset_engine(self, language: str) -> str:
        """The preset's first suitable engine, or else the nearest, whose own error then says why."""
        names = PRESETS[self.preset].engines(language)
        speaking = [name for name in names if language in ENGINES[name].languages]
        allowed = (name for name in speaking if not self._licence_refusal(self._engine(name, language)))
        return next(allowed, speaking[0] if speaking else names[-1])

    def _licences(self, spec: Spec[Any]) -> Iterator[tuple[str, Licence]]:
        for source, stated in stated_licences(spec).items():
            yield source, CLEARED if source in self._job.cleared else stated

    def _licence_refusal(self, spec: Spec[Any]) -> str | None:
        for source, licence in self._licences(spec) if self._job.commercial else ():
            if licence.use != "commercial":
                return f"--commercial bars {spec.name}: the licence of {source} is {licence}."
        return None


_WAY_OUT = "Choose another {}, or, if you do hold the rights, add that source to cleared in a job file."


def _other_engines(language: str, tried: Sequence[str]) -> str:
    names = [
        name for name, spec in ENGINES.usable().items() if language in spec.languages and name not in tried
    ]
    return f"These speak {language}: {', '.join(names)}." if names else ""


def speed_of(engine: EngineSpec) -> float:
    """That it has been set to speak at. An engine that has no such option keeps its own pace."""
    return getattr(engine.options, "speed", None) or 1.0


def _has_speed(engine: type[EngineSpec]) -> bool:
    return "speed" in engine.options_type.model_fields


def _faster(engine: EngineSpec, factor: float) -> EngineSpec:
    if not _has_speed(type(engine)):
        raise InputError(f"{engine.name} cannot change its speed.")
    speed = {"speed": round(speed_of(engine) * factor, 6)}
    parse_settings(engine.options_type, engine.options.model_dump(exclude_unset=True) | speed, engine.name)
    return engine.configure(engine.name, engine.language, engine.options.model_copy(update=speed))


def stated_licences(spec: Spec[Any]) -> dict[str, Licence]:
    """By the source of each of its weights or, if it has none, by its name."""
    return {files.source: _licence_of(files.source, spec) for files in spec.files} or {
        spec.name: spec.licence
    }


def _licence_of(source: str, spec: Spec[Any]) -> Licence:
    # A folder may have a hub model's name, and hold anything.
    if Path(source).is_dir():
        return UNKNOWN
    if own := spec.find_pretrained(source):
        return own.licence
    # A plugin may run weights that a built-in knows of.
    known = (each.find_pretrained(source) for each in _built_in_specs())
    return next((each.licence for each in known if each), UNKNOWN)


def package_versions(all_specs: Iterable[ModelSpecs]) -> dict[str, str]:
    """Of the installed packages that the built-in models and these run on, a plugin's own among them."""
    names = ["besttake", "torch", "torchaudio", "numpy"]
    names += [name for each in _built_in_specs() for name in each.packages]
    for specs in all_specs:
        names += [name for spec in specs.all for name in spec.packages]
        names += [ENGINES.distribution(spec.name) for spec in specs.engines.values()]
        names += [JUDGES.distribution(spec.name) for spec in specs.judges if spec.name in JUDGES]
    versions = {}
    for name in dict.fromkeys(names):
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def _built_in_specs() -> list[type[Spec[Any]]]:
    return [*ENGINES.built_in(), *JUDGES.built_in()]


def _is_same(one: JudgeSpec[Any], other: JudgeSpec[Any]) -> bool:
    """However each is named."""
    return one == other or (bool(one.files) and one.files == other.files)


def _labelled(specs: Sequence[S]) -> dict[str, S]:
    """Each model once."""
    unique = [spec for index, spec in enumerate(specs) if spec not in specs[:index]]
    sources = [
        (spec.label, spec.model if isinstance(spec, JudgeSpec) and spec.model else spec.source)
        for spec in unique
    ]
    return dict(zip(labels(sources), unique, strict=True))


def labels(models: Sequence[tuple[str, str]]) -> list[str]:
    """From names and sources. A model goes by its name and, if another has that name, by its source."""
    names = [name for name, _ in models]
    return [name if names.count(name) == 1 else f"{name}:{source}" for name, source in models]
