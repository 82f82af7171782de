"""The common part of the engines that wrap their makers' package: a prompt for each slice, caps and batches.

The module of such an engine may be imported in its own environment, with no more than `environments.BASICS`.
"""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio, Samples
from besttake.engines.inputs import cap_s, prepare_slice, without_brackets
from besttake.engines.protocol import Engine, Reference, Request
from besttake.engines.slice_cache import SliceCache
from besttake.engines.spec import EngineOptions, EngineSpec
from besttake.models.weights import Weights

CACHED_PROMPTS = 256
MOST_COPIES = 8

Options = TypeVar("Options", bound=EngineOptions)


@dataclass(frozen=True)
class PreparedRequest:
    text: str
    seed: int
    cap_s: float
    prompt: Any
    """What `Wrapper.prompt` made of the request's slice."""
    variant: str = ""


class Wrapper(ABC, Generic[Options]):
    """A loaded engine. A subclass supplies the three calls into the package."""

    def __init__(self, spec: EngineSpec, folder: Path, device: str) -> None:
        from besttake.models.batches import Batcher

        self.spec, self.device, self.language, self.rate = spec, device, spec.language, spec.rate
        self.options: Options = spec.options
        self._batcher = Batcher(spec.gpu_batch, spec.name, device)
        self._prompts = SliceCache(self._encode, CACHED_PROMPTS)
        self.open(folder)

    @abstractmethod
    def open(self, folder: Path) -> None:
        """Load the model, with no network."""

    @abstractmethod
    def prompt(self, audio: Audio, transcript: str) -> Any:
        """What the model derives from a slice, once for all its takes. The transcript may be empty."""

    @abstractmethod
    def generate(self, requests: Sequence[PreparedRequest]) -> Sequence[Samples]:
        """At most `gpu_batch` takes, each stopped at or soon after its cap.

        torch is seeded for the first. An engine that batches has to give each request its own random numbers.
        """

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        return self._batcher.run([1] * len(requests), lambda batch: self._speak(requests[batch]))

    def _speak(self, requests: Sequence[Request]) -> list[Audio | None]:
        import torch

        with torch.inference_mode():
            batch = list(map(self._prepare, requests))
            torch.manual_seed(batch[0].seed)
            takes = [Audio(np.asarray(each, np.float32).ravel(), self.rate) for each in self.generate(batch)]
        return [take if take.seconds < each.cap_s else None for take, each in zip(takes, batch, strict=True)]

    def _prepare(self, request: Request) -> PreparedRequest:
        spoken, prompt = request.spoken, self._prompts[request.slice]
        return PreparedRequest(without_brackets(spoken), request.seed, cap_s(spoken), prompt, request.variant)

    def _encode(self, slice_: Reference) -> Any:
        import torch

        # Some encoders draw noise, and which take first wants a slice must not matter.
        torch.manual_seed(0)
        return self.prompt(*prepare_slice(slice_, self.spec.scripts))


class WrapperSpec(EngineSpec):
    """With `requirements`, its engine runs in a child process, in an environment of its own."""

    engine_type: ClassVar[type[Wrapper[Any]]]
    dependencies: ClassVar[Sequence[str]] = ()
    """What scripts/pin_environments.py makes `requirements` from: its package, and then what that needs."""

    def batch_size(self, device: str) -> int:
        return MOST_COPIES if self._has_copies(device) else super().batch_size(device)

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        if not self.requirements:
            return self.engine_type(self, weights[0].folder, device)
        from besttake.engines.isolated.copies import EngineCopies
        from besttake.engines.isolated.environments import build_environment
        from besttake.engines.isolated.parent import IsolatedEngine

        start = partial(IsolatedEngine, build_environment(self.requirements), self, weights[0].folder, device)
        return EngineCopies(start, self.name, MOST_COPIES) if self._has_copies(device) else start()

    def _has_copies(self, device: str) -> bool:
        """One take at a time leaves a card idle. A CPU is busy with one."""
        return bool(self.requirements) and self.gpu_batch == 1 and device.startswith("cuda")


def as_file(audio: Audio) -> io.BytesIO:
    """For a package that wants to read the slice itself."""
    peak = max(1.0, float(np.abs(audio.samples).max()))
    return io.BytesIO(to_bytes(Audio(audio.samples / np.float32(peak), audio.rate), "WAV"))
