"""What Kokoro has learnt of a voice."""

from dataclasses import dataclass, replace
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from besttake.engines.kokoro.decoder import VOICED_HZ, Adapter, Frames

PITCH_RANGE_LIMITS = (0.6, 1.5)
SPEED_LIMITS = (0.85, 1.15)


@dataclass(frozen=True)
class KokoroVoice:
    adapter: Adapter
    """It is empty if none of the voice's clips could be aligned."""
    timbre: Tensor
    """The half of a style vector that the decoder was trained with."""
    pitch_map: Tensor
    """The slope and the intercept that take Kokoro's log pitch to the speaker's level and range."""
    speed: Tensor
    """At which Kokoro has the speaker's pace."""

    def to_bytes(self) -> bytes:
        adapter = {f"adapter.{name}": each.detach().cpu().half() for name, each in self.adapter.items()}
        return safetensors.torch.save(adapter | {n: v for n, v in vars(self).items() if n != "adapter"})

    @classmethod
    def from_bytes(cls, data: bytes, device: str) -> Self:
        tensors = safetensors.torch.load(data)
        names = [name for name in tensors if name.startswith("adapter.")]
        return cls({n.removeprefix("adapter."): tensors.pop(n).float().to(device) for n in names}, **tensors)

    def scaled_adapter(self, amount: float) -> Adapter:
        """A low-rank pair is scaled by one of its halves."""
        return {
            name: each if name.endswith(".down") else amount * each for name, each in self.adapter.items()
        }

    def with_pitch(self, frames: Frames) -> Frames:
        slope, intercept = self.pitch_map
        mapped = (slope * frames.pitch.clamp(min=VOICED_HZ).log() + intercept).exp()
        return replace(frames, pitch=torch.where(frames.pitch > VOICED_HZ, mapped, frames.pitch))


def fit_pitch_map(predicted: Tensor, real: Tensor) -> Tensor:
    """From the pitch tracks of the same words. Whispered speech has none, and gets no change."""
    voiced = [track[track > VOICED_HZ].log() for track in (predicted, real)]
    if min(map(len, voiced)) < 10:
        return torch.tensor([1.0, 0.0])
    (low, middle, high), (real_low, real_middle, real_high) = (
        each.quantile(torch.tensor([0.15, 0.5, 0.85])) for each in voiced
    )
    slope = ((real_high - real_low) / (high - low + 1e-6)).clamp(*PITCH_RANGE_LIMITS)
    return torch.stack([slope, real_middle - slope * middle])
