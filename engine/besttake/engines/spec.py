"""The base of every engine's entry: all that is known of an engine before its weights are loaded."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from besttake.engines.adapted import Adapted, read_card
from besttake.engines.inputs import outside_scripts
from besttake.engines.protocol import Engine
from besttake.engines.training import TrainingJob
from besttake.errors import LanguageError
from besttake.models.weights import Files, Spec, Weights, check_source
from besttake.settings import Settings, Source

MOST_LANGUAGES_LISTED = 30


class EngineOptions(Settings):
    """An engine's table in a job file. Every field but `model` is part of its takes' keys."""

    model: Source | None = None
    """`--engine NAME:SOURCE` sets it too."""


@dataclass(frozen=True)
class EngineSpec(Spec[Engine]):
    """An engine set up for one language. Equal specs share one loaded model."""

    language: str
    options: Any
    """An instance of `options_type`."""

    options_type: ClassVar[type[EngineOptions]] = EngineOptions
    rate: ClassVar[int] = 24_000
    """Of its takes, in samples a second."""
    scripts: ClassVar[Sequence[str]] = ()
    """Unicode's names for those that it reads. With none, it reads any."""
    needs_voice: ClassVar[bool] = False
    """Whether a request has to carry the whole voice as well as a slice."""
    useful_takes: ClassVar[int | None] = None
    """For one whose takes differ little: the most that a line gets, unless the job sets `takes`."""
    max_slice_s: ClassVar[float] = math.inf
    """The longest slice that it follows well. A job's slices are cut no longer."""
    gpu_batch: ClassVar[int] = 1
    requirements: ClassVar[Path | None] = None
    """The pinned packages of its own environment, for a `WrapperSpec` that cannot run in besttake's."""
    training: ClassVar[type[TrainingJob] | None] = None
    """Its job for `besttake adapt`, if it can be fine-tuned."""
    to_phonemes: ClassVar["staticmethod[[str, str], str] | None"] = None
    """From spoken text and its language, for an engine that reads phonemes. Its requests' text may then
    carry a lexicon's phonemes, as `text.phoneme_marks` writes them."""

    @classmethod
    def check_class(cls) -> None:
        super().check_class()
        if not (isinstance(cls.options_type, type) and issubclass(cls.options_type, EngineOptions)):
            raise TypeError("options_type should be a subclass of EngineOptions")

    @classmethod
    def configure(cls, name: str, language: str, options: Any) -> Self:
        """The checked spec, or an `InputError` that says why there can be none."""
        spec = cls(name, language, options)
        card = spec._card
        known = [*cls.languages, *(card.languages if card else ())]
        if cls.languages and language not in known:
            listed = f"; its languages are {', '.join(sorted(known))}" * (len(known) <= MOST_LANGUAGES_LISTED)
            raise LanguageError(f"{name} does not speak {language!r}{listed}. Choose another --engine.")
        for files in spec.files[:1]:
            if card and not Path(files.source, files.required[0]).is_file():
                raise LanguageError(
                    f"{options.model}: it holds {card.engine} for {', '.join(card.languages)}, "
                    f"and no {name} for {language}. Choose another --engine."
                )
            check_source(files.source, files.required)
        return spec

    @property
    def files(self) -> Sequence[Files]:
        source = self.choose_source(self.name, self.options.model)
        # An adapted folder may hold a model for each language.
        if self._card and Path(source, self.language).is_dir():
            source = str(Path(source, self.language))
        return [self.files_at(source)] if source else []

    @property
    def needs_transcript(self) -> bool:
        """Of each slice. By default, it does if its options have `transcript` set."""
        return getattr(self.options, "transcript", False)

    @property
    def max_chunk_s(self) -> float:
        """The longest chunk that it speaks well, as `spoken_seconds` estimates it."""
        return 15.0

    @property
    def learning_settings(self) -> Mapping[str, object] | None:
        """For an engine that learns each voice first: JSON values for all that changes what it learns."""
        return None

    @property
    def variants(self) -> Sequence[str]:
        """Names for ways of speaking that suit some voices and not others, the default first.

        The audition gives each voice the one that scores best.
        """
        return ()

    @property
    def cross_lingual_variants(self) -> Sequence[str]:
        """In place of `variants`, for a voice in another language. "" is the way of speaking with no name."""
        return self.variants

    def uses_transcript(self, variant: str) -> bool:
        """Whether that variant's requests carry the slice's transcript."""
        return self.needs_transcript

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        return self.options.model_dump(exclude={"model"})

    def batch_size(self, device: str) -> int:
        """The most requests that it works on at once: its batch, or its slots."""
        return self.gpu_batch if device.startswith("cuda") else 1

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        """The characters of `spoken` that the engine cannot say, each once."""
        learnt = self._card.characters if self._card else ""
        return "".join(char for char in outside_scripts(spoken, self.scripts) if char not in learnt)

    def prepare_transcript(self, transcript: str, language: str, weights: Sequence[Weights]) -> str:
        """A slice's transcript, which is in `language`, as its requests and their keys are to have it."""
        return transcript

    @cached_property
    def _card(self) -> Adapted | None:
        return read_card(self.options.model) if self.options.model else None
