"""The loaded f5 engine: requests become prompts, prompts are sampled in batches, and mels become audio."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.engines.f5.checkpoints import Checkpoint
from besttake.engines.f5.duration import slice_pace, take_seconds
from besttake.engines.f5.mels import FRAMES_PER_S, RATE, slice_mel
from besttake.engines.f5.networks import load_network, load_vocoder
from besttake.engines.f5.options import Options, Precision
from besttake.engines.f5.sampler import MAX_FRAMES, Prompt, Sampler, solver_times
from besttake.engines.f5.tokens import read_vocabulary
from besttake.engines.f5.transformer import Transformer
from besttake.engines.inputs import probe_requests
from besttake.engines.protocol import Request
from besttake.engines.slice_cache import SliceCache
from besttake.errors import ModelError, OnWarning
from besttake.models import cuda
from besttake.models.batches import Batcher
from besttake.models.budgets import ModelBudget
from besttake.models.weights import Weights
from besttake.text.spoken import spoken_form

CACHED_SLICES = 128  # About 48 MB of 10 s slices.
COMPILING_SAVES_S = 0.003
"""For each second of speech at 32 steps. It was a tenth of the time on an H100."""
_DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32}


def network_dtype(precision: Precision, device: str) -> torch.dtype:
    return _DTYPES[precision] if device.startswith("cuda") else torch.float32


class F5Engine:
    def __init__(
        self,
        name: str,
        checkpoint: Checkpoint,
        options: Options,
        is_hindi: bool,
        weights: Sequence[Weights],
        device: str,
    ) -> None:
        (model, vocoder), times = weights, solver_times(options.steps)
        self._vocabulary = read_vocabulary(model, checkpoint)
        network = Transformer(
            load_network(model.folder, checkpoint, self._vocabulary.size),
            times[:-1],
            rotary_heads=1 if checkpoint.version == "v0" else None,
            dtype=network_dtype(options.precision, device),
        )
        self.sampler = Sampler(network.eval().to(device), times, options.guidance)
        self._vocoder = load_vocoder(vocoder.folder).eval().to(device)
        self._batcher = Batcher(options.batch_frames, name, device)
        self._options, self._is_hindi, self._device = options, is_hindi, device
        self._slices = SliceCache(lambda slice_: slice_mel(slice_.audio), CACHED_SLICES)

    def reserve(self, budget: ModelBudget, warn: OnWarning) -> int:
        saved_s, chosen = (
            budget.speech_s * COMPILING_SAVES_S * self._options.steps / 32,
            self._options.compile,
        )
        if cuda.is_worth_compiling(saved_s, self._device) if chosen is None else chosen:
            self.sampler.network.compiler.turn_on(warn)
        return budget.slots

    def fast_path_error(self) -> float:
        return self.sampler.fast_path_error(list(map(self.prompt, probe_requests())))

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio]:
        prompts = [self.prompt(request) for request in requests]
        gains = [self._slices[request.slice].gain for request in requests]

        def make(batch: slice) -> list[Audio]:
            mels = self.sampler.sample(prompts[batch])
            # One at a time, because a neighbour would reach the take's last frames through the vocoder.
            takes = [self._vocode(mel, gain) for mel, gain in zip(mels, gains[batch], strict=True)]
            return [Audio(samples(), RATE) for samples in takes]

        return self._batcher.run([prompt.frames for prompt in prompts], make)

    def prompt(self, request: Request) -> Prompt:
        slice_, mel = request.slice, self._slices[request.slice].mel
        transcript = spoken_form(slice_.transcript, "hi") if self._is_hindi else slice_.transcript
        # Text is laid one token to a frame, so a looping transcript must not push the line off the end.
        tokens = self._vocabulary.encode_after(transcript, request.spoken, len(mel))
        take_s = take_seconds(
            request.spoken, slice_pace(slice_.audio.seconds, transcript), self._options.speed
        )
        frames = max(len(mel) + round(take_s * FRAMES_PER_S), len(tokens) + 1)
        if frames > MAX_FRAMES:
            raise ModelError(
                f"f5 holds {MAX_FRAMES / FRAMES_PER_S:.0f} s at most, but a slice and its take come to "
                f"{frames / FRAMES_PER_S:.0f} s. Use shorter slices or chunks."
            )
        return Prompt(mel, tokens, frames, request.seed)

    def _vocode(self, mel: Tensor, gain: float) -> cuda.Download:
        with cuda.varying_shapes():
            samples = self._vocoder.decode(mel.T[None])[0] / gain
        # Turned down as a whole, because clipping would be audible.
        return cuda.download(samples / samples.abs().max().clamp(min=1))
