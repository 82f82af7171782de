"""The common part of the engines that wrap a package with a cloning call of its own.

Such an engine is one subclass of `Cloner`. Its module must import with no torch and, if the engine has its
own environment, with no more than `environments.BASICS`.
"""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import regex
from cachetools import LRUCache

from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio, Samples
from besttake.engines.protocol import Reference, Request
from besttake.metrics.signal_checks import longest_s
from besttake.settings import Settings, Source

CACHED_PROMPTS = 256
CLOSING_SILENCE_S = 0.3
"""After a slice. Without it, the slice's last sound is apt to open the take."""
SILENCES_S = 1.5
"""Allowed for in a take's cap, since only its speech counts towards being too long."""
# These models take what stands in brackets for an order: a style, a laugh, a language, the end of the turn.
_BRACKETS = regex.compile(r"[\s,，]*[()\[\]{}<>|（）【】〔〕]+[\s,，]*")
_WITHIN_WORD = regex.compile(r"(?<=\p{Ll})\((\p{Ll}{1,4})\)")
_MARK = r"[.!?;:,。！？；：、،؛؟।॥¿¡]"
_STRAY_COMMA = regex.compile(rf"^(?:, )+|(?:, )+(?={_MARK}|$)|(?<=[¿¡]), |(?<={_MARK}),")


class ClonerOptions(Settings):
    model: Source | None = None


Options = TypeVar("Options", bound=ClonerOptions)


@dataclass(frozen=True)
class Turn:
    """A request, made ready for the model."""

    text: str
    seed: int
    cap_s: float
    prompt: Any


class CloningModel(Generic[Options]):
    """What is known of a model before it is loaded, whether a package runs it or code of our own."""

    name: ClassVar[str]
    options_type: ClassVar[type[ClonerOptions]]
    source: ClassVar[str]
    files: ClassVar[Sequence[str]]
    extras: ClassVar[Sequence[str]] = ()
    """As in `weights.Files`."""
    languages: ClassVar[Mapping[str, str]]
    """From our codes to the model's own."""
    scripts: ClassVar[Sequence[str]] = ()
    """Unicode's names for those that it reads. With none, it reads any."""
    rate: ClassVar[int] = 24_000
    max_chunk_s: ClassVar[float] = 15.0

    @classmethod
    def default_source(cls, language: str) -> str:
        return cls.source

    @classmethod
    def needs_transcript(cls, options: Options) -> bool:
        return getattr(options, "transcript", False)

    @classmethod
    def unspeakable(cls, text: str) -> str:
        known = "".join(rf"\p{{{script}}}" for script in (*cls.scripts, "Common", "Inherited"))
        pattern = rf"\ufffd|[^{known}]" if cls.scripts else r"\ufffd"
        return "".join(dict.fromkeys(regex.findall(pattern, text)))

    @classmethod
    def prepare_slice(cls, slice_: Reference) -> tuple[Audio, str]:
        """Its sound and transcript as the model gets them. A transcript that it cannot read is left out."""
        samples, rate = slice_.audio.samples, slice_.audio.rate
        audio = Audio(np.pad(samples, (0, round(CLOSING_SILENCE_S * rate))), rate)
        return audio, "" if cls.unspeakable(slice_.transcript) else plain(slice_.transcript)


class Cloner(CloningModel[Options], ABC):
    gpu_batch: ClassVar[int] = 1
    packages: ClassVar[Sequence[str]] = ()
    """For an environment of its own: its package, and then what that needs in order to speak and learn."""

    def __init__(self, folder: Path, device: str, language: str, options: Options) -> None:
        from besttake.models.batches import Batcher

        self.device, self.language, self.options = device, self.languages.get(language, language), options
        self._batcher = Batcher(self.gpu_batch, self.name, device)
        self._prompts: LRUCache[tuple[str, str], Any] = LRUCache(CACHED_PROMPTS)
        self.open(folder)

    @abstractmethod
    def open(self, folder: Path) -> None:
        """Load the model, with no network."""

    @abstractmethod
    def prompt(self, audio: Audio, transcript: str) -> Any:
        """What the model derives from a slice, once for all its takes. The transcript may be empty."""

    @abstractmethod
    def generate(self, turns: Sequence[Turn]) -> Sequence[Samples]:
        """At most `gpu_batch` takes, each stopped at or soon after its cap.

        torch is seeded for the first. An engine that batches has to give each turn its own random numbers.
        """

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        return self._batcher.run([1] * len(requests), lambda batch: self._speak(requests[batch]))

    def _speak(self, requests: Sequence[Request]) -> list[Audio | None]:
        import torch

        with torch.inference_mode():
            turns = [
                Turn(plain(each.spoken), each.seed, cap_s(each.spoken), self._prompt_for(each.slice))
                for each in requests
            ]
            torch.manual_seed(turns[0].seed)
            takes = [Audio(np.asarray(each, np.float32).ravel(), self.rate) for each in self.generate(turns)]
        return [take if take.seconds < turn.cap_s else None for take, turn in zip(takes, turns, strict=True)]

    def _prompt_for(self, slice_: Reference) -> Any:
        import torch

        if (key := (slice_.key, slice_.transcript)) not in self._prompts:
            # Some encoders draw noise, and which take first wants a slice must not matter.
            torch.manual_seed(0)
            self._prompts[key] = self.prompt(*self.prepare_slice(slice_))
        return self._prompts[key]


def cap_s(spoken: str) -> float:
    return longest_s(spoken) + SILENCES_S


def plain(text: str) -> str:
    """With commas for brackets, which is how they sound, but for an ending such as that of `friend(s)`."""
    return _STRAY_COMMA.sub("", _BRACKETS.sub(", ", _WITHIN_WORD.sub(r"\1", text))).strip()


def as_file(audio: Audio) -> io.BytesIO:
    """For a package that wants to read the slice itself."""
    peak = max(1.0, float(np.abs(audio.samples).max()))
    return io.BytesIO(to_bytes(Audio(audio.samples / np.float32(peak), audio.rate), "WAV"))


def same_codes(codes: str) -> dict[str, str]:
    return {code: code for code in codes.split()}
