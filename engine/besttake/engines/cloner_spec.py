"""The spec of any `Cloner`, and the part of it that holds for any `CloningModel`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from besttake.engines.adapted import Adapted, read_card
from besttake.engines.cloner import Cloner, ClonerOptions, CloningModel
from besttake.engines.isolated.environments import requirements_of
from besttake.engines.protocol import Engine
from besttake.errors import LanguageError
from besttake.models.weights import Files, Weights, check_source

MOST_LISTED = 30


@dataclass(frozen=True)
class CloningSpec:
    kind: type[CloningModel[Any]]
    language: str
    options: ClonerOptions

    needs_voice = False

    def __post_init__(self) -> None:
        known = [*self.kind.languages, *(self._card.languages if self._card else ())]
        if self.language not in known:
            others = f"; its languages are {', '.join(sorted(known))}" if len(known) <= MOST_LISTED else ""
            raise LanguageError(
                f"{self.name} does not speak {self.language!r}{others}. Choose another --engine."
            )
        if self._card and not Path(self.files[0].source, self.kind.files[0]).is_file():
            raise LanguageError(
                f"{self.options.model}: it holds {self._card.engine} for {', '.join(self._card.languages)}, "
                f"and no {self.name} for {self.language}. Choose another --engine."
            )
        check_source(self.files[0].source, self.kind.files)

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def rate(self) -> int:
        return self.kind.rate

    @property
    def max_chunk_s(self) -> float:
        return self.kind.max_chunk_s

    @property
    def needs_transcript(self) -> bool:
        return self.kind.needs_transcript(self.options)

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        return self.options.model_dump(exclude={"model"})

    @property
    def files(self) -> Sequence[Files]:
        source = self.options.model or self.kind.default_source(self.language)
        # An adapted folder may hold a model for each language.
        if self._card and Path(source, self.language).is_dir():
            source = str(Path(source, self.language))
        return [Files(source, self.kind.files, self.kind.extras)]

    @cached_property
    def _card(self) -> Adapted | None:
        return read_card(self.options.model) if self.options.model else None

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        learnt = self._card.characters if self._card else ""
        return "".join(char for char in self.kind.unspeakable(spoken) if char not in learnt)


@dataclass(frozen=True)
class ClonerSpec(CloningSpec):
    kind: type[Cloner[Any]]

    @property
    def requirements(self) -> Path | None:
        return requirements_of(self.name) if self.kind.packages else None

    def batch_size(self, device: str) -> int:
        return self.kind.gpu_batch if device.startswith("cuda") else 1

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        if not self.requirements:
            return self.kind(weights[0].folder, device, self.language, self.options)
        from besttake.engines.isolated.environments import build_environment
        from besttake.engines.isolated.parent import IsolatedEngine

        python = build_environment(self.requirements)
        return IsolatedEngine(python, self.kind, weights[0].folder, device, self.language, self.options)
