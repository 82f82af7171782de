"""What an engine supplies in order to be batched continuously."""

from collections.abc import Sequence
from typing import Protocol

import torch

from besttake.engines.continuous.sizing import CacheShape, SlotCosts
from besttake.engines.continuous.slots import Generation, Prompt, Slots
from besttake.engines.layers.vocoder_queue import Codec, Segment
from besttake.engines.protocol import Request
from besttake.models import cuda


class AutoregressiveModel(SlotCosts, Protocol[Prompt]):
    device: torch.device
    rate: int
    frames_per_step: int
    """The host looks for takes that have ended this often."""
    compiling_saves_s: float
    """On a card, for each second of speech."""

    @property
    def codec(self) -> Codec: ...

    def begin(self, key: str, request: Request) -> Generation[Prompt]:
        """Its prompt and its random numbers, with no frames yet."""

    def new_slots(self, shape: CacheShape, compiler: cuda.Compiler) -> Slots[Prompt]: ...

    def segments(self, take: Generation[Prompt]) -> Sequence[Segment]:
        """What the codec is to decode of a take that has ended."""

    def codec_error(self) -> float:
        """Of any fast path that the codec has before its vocoder."""
