"""The loaded f5 engine: requests become prompts, prompts are sampled in batches, and mels become sound."""

from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.engines.f5.batches import Batcher
from besttake.engines.f5.mels import FRAMES_PER_S, RATE, SliceMel, slice_mel
from besttake.engines.f5.networks import load_network, load_vocoder
from besttake.engines.f5.sampler import MAX_FRAMES, Prompt, Sampler
from besttake.engines.f5.spec import F5Spec
from besttake.engines.f5.timing import slice_pace, take_seconds
from besttake.engines.protocol import Reference, Request
from besttake.errors import ModelError

CACHED_SLICES = 128  # About 48 MB of 10 s slices.
_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32}


class F5Engine:
    def __init__(self, spec: F5Spec, model: Path, vocoder: Path, device: str) -> None:
        self._vocabulary = spec.vocabulary()
        network = load_network(model, spec.checkpoint, self._vocabulary.size, device)
        dtype = _DTYPES[spec.precision] if device.startswith("cuda") else torch.float32
        self.sampler = Sampler(network, spec.steps, spec.guidance, dtype)
        self._vocoder = load_vocoder(vocoder, device)
        self._batcher = Batcher(spec.batch_frames, device)
        self._speed = spec.speed
        self._slices: OrderedDict[str, SliceMel] = OrderedDict()

    def speak(self, requests: Sequence[Request]) -> list[Audio]:
        slices = [self._slice_mel(request.slice) for request in requests]
        prompts = [
            self._prompt(request, slice_.mel) for request, slice_ in zip(requests, slices, strict=True)
        ]

        def make(batch: list[int]) -> list[Audio]:
            mels = self.sampler.sample([prompts[index] for index in batch])
            # One at a time, because padding would reach the take's last frames through the vocoder.
            return [self._vocode(mel, slices[index].gain) for index, mel in zip(batch, mels, strict=True)]

        return self._batcher.run([prompt.frames for prompt in prompts], make)

    def _slice_mel(self, slice_: Reference) -> SliceMel:
        if slice_.key not in self._slices:
            self._slices[slice_.key] = slice_mel(slice_.audio)
        self._slices.move_to_end(slice_.key)
        if len(self._slices) > CACHED_SLICES:
            self._slices.popitem(last=False)
        return self._slices[slice_.key]

    def _prompt(self, request: Request, mel: Tensor) -> Prompt:
        slice_ = request.slice
        # Text is laid one token to a frame, so a looping transcript must not push the line off the end.
        tokens = self._vocabulary.encode_after(slice_.transcript, request.spoken, len(mel))
        take_s = take_seconds(
            request.spoken, slice_pace(slice_.audio.seconds, slice_.transcript), self._speed
        )
        frames = max(len(mel) + round(take_s * FRAMES_PER_S), len(tokens) + 1)
        if frames > MAX_FRAMES:
            raise ModelError(
                f"f5 holds {MAX_FRAMES / FRAMES_PER_S:.0f} s at most, but a slice and its take come to "
                f"{frames / FRAMES_PER_S:.0f} s. Use shorter slices or chunks."
            )
        return Prompt(mel, tokens, frames, request.seed)

    def _vocode(self, mel: Tensor, gain: float) -> Audio:
        samples = self._vocoder.decode(mel.T[None])[0].cpu() / gain
        # Turned down as a whole, because clipping would be heard.
        return Audio((samples / samples.abs().max().clamp(min=1)).numpy(), RATE)
