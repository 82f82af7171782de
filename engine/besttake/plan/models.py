"""Choose a job's models, from what it names, its preset and the licences that it allows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from besttake.engines.protocol import EngineSpec
from besttake.engines.registry import ENGINES, engine_spec
from besttake.errors import InputError, LanguageError
from besttake.job import Job
from besttake.judges.protocol import Recogniser, SpeakerJudge
from besttake.judges.registry import recogniser_spec, speaker_spec
from besttake.models.licences import CLEARED, UNKNOWN, Licence, licence_of
from besttake.models.weights import Spec
from besttake.plan.presets import LIGHT_MODELS, PRESETS
from besttake.workers.placement import Hardware, Placement

S = TypeVar("S", bound=Spec[Any])


@dataclass(frozen=True)
class ModelSpecs:
    """One language's models, by the names that the tables give them."""

    engines: Mapping[str, EngineSpec]
    speaker: Spec[SpeakerJudge]
    recognisers: Mapping[str, Spec[Recogniser]]
    """The first also transcribes the slices."""
    notes: Sequence[str] = ()

    @property
    def all(self) -> list[Spec[Any]]:
        return [*self.engines.values(), self.speaker, *self.recognisers.values()]


class ModelChooser:
    def __init__(self, job: Job) -> None:
        self._job, self._hardware = job, Hardware(job.device, job.ray)

    @cached_property
    def preset(self) -> str:
        return self._job.preset or ("gpu" if self._hardware.has_gpus else "cpu")

    def choose(self, language: str) -> ModelSpecs:
        choices = self._job.choices(language)[0] or [self._preset_engine(language)]
        able = []
        refusals = {}
        for choice in choices:
            try:
                able.append(engine_spec(choice, language, self._job.engines))
            except LanguageError as error:
                refusals[choice] = error
        if not able:
            raise refusals[choices[0]]
        engines = _labelled(able)
        barred = {label: reason for label, spec in engines.items() if (reason := self._objection(spec))}
        if len(barred) == len(engines):
            raise InputError(f"{next(iter(barred.values()))} {_WAY_OUT.format('--engine')}")
        judges = self.judges(language)
        notes = [*judges.notes, *(f"{reason} The run goes on without it." for reason in barred.values())]
        notes += [f"{choice} does not speak {language}, which is left to the others." for choice in refusals]
        allowed = {label: spec for label, spec in engines.items() if label not in barred}
        return ModelSpecs(allowed, judges.speaker, judges.recognisers, notes)

    def judges(self, language: str) -> ModelSpecs:
        preset = PRESETS[self.preset]
        speaker = speaker_spec(self._job.speaker or preset.speaker)
        choices = self._job.choices(language)[1] or [preset.asr(language)]
        recognisers = _labelled([recogniser_spec(each, language) for each in choices])
        for flag, spec in (("--speaker", speaker), *(("--asr", each) for each in recognisers.values())):
            if reason := self._objection(spec):
                raise InputError(f"{reason} {_WAY_OUT.format(flag)}")
        tie = "Two recognisers cannot outvote each other, so their error rates are averaged. Add a third."
        return ModelSpecs({}, speaker, recognisers, [tie] if len(recognisers) == 2 else [])

    def placement(self, all_specs: Iterable[ModelSpecs]) -> Placement:
        names = {spec.name for specs in all_specs for spec in specs.all}
        return self._hardware.placement(PRESETS[self.preset].on_gpus, models_are_light=names <= LIGHT_MODELS)

    def licences(self, all_specs: Iterable[ModelSpecs]) -> dict[str, Licence]:
        return {
            source: terms for specs in all_specs for spec in specs.all for source, terms in self._terms(spec)
        }

    def _preset_engine(self, language: str) -> str:
        """Where none will do, the likeliest, whose own refusal then says why."""
        names = PRESETS[self.preset].engines(language)
        able = [name for name in names if language in ENGINES[name].languages]
        allowed = (
            name for name in able if not self._objection(engine_spec(name, language, self._job.engines))
        )
        return next(allowed, able[0] if able else names[-1])

    def _terms(self, spec: Spec[Any]) -> Iterator[tuple[str, Licence]]:
        for files in spec.files:
            # A folder may have a hub model's name, and hold anything.
            stated = UNKNOWN if Path(files.source).is_dir() else licence_of(files.source)
            yield files.source, CLEARED if files.source in self._job.cleared else stated

    def _objection(self, spec: Spec[Any]) -> str | None:
        for source, licence in self._terms(spec) if self._job.commercial else ():
            if licence.use != "commercial":
                return f"--commercial bars {spec.name}: the licence of {source} is {licence}."
        return None


_WAY_OUT = "Choose another {}, or list it under cleared in a job file if you do hold the rights."


def _labelled(specs: Sequence[S]) -> dict[str, S]:
    """Each model once."""
    unique = [spec for index, spec in enumerate(specs) if spec not in specs[:index]]
    return dict(zip(labels([(spec.name, spec.files[0].source) for spec in unique]), unique, strict=True))


def labels(models: Sequence[tuple[str, str]]) -> list[str]:
    """From names and sources. A model goes by its name and, if another has that name, by its source."""
    names = [name for name, _ in models]
    return [name if names.count(name) == 1 else f"{name}:{source}" for name, source in models]
