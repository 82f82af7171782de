"""The loaded engine: requests become prompts, prompts are sampled in batches, and codes become audio."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from besttake.audio.sound import Audio, Samples
from besttake.engines.inputs import probe_requests
from besttake.engines.layers.config import read_config
from besttake.engines.layers.vocoder_queue import Segment, VocoderQueue
from besttake.engines.layers.vocoder_thread import VocoderThread, new_vocoder_queue
from besttake.engines.omnivoice.backbone import Backbone
from besttake.engines.omnivoice.codec import HiggsCodec
from besttake.engines.omnivoice.config import RATE, ModelConfig, Options
from besttake.engines.omnivoice.prompts import Prompt, PromptBuilder
from besttake.engines.omnivoice.sampler import Sampler
from besttake.engines.omnivoice.silences import shorten_silences, with_soft_ends
from besttake.engines.protocol import Request
from besttake.errors import OnWarning
from besttake.models import cuda
from besttake.models.batches import Batcher
from besttake.models.budgets import ModelBudget
from besttake.models.checkpoint import Checkpoint
from besttake.models.custom_code import forbid_custom_code

BATCH_TOKENS = 65_536
"""About 2 GB of activations in fp16."""
WINDOW = 1024
"""Of the vocoder, in frames."""
COMPILING_SAVES_S = 0.0042
"""For each second of speech at 32 steps, on an H100."""


class OmniVoiceEngine:
    @torch.inference_mode()
    def __init__(self, name: str, folder: Path, device: str, options: Options) -> None:
        config = read_config(ModelConfig, folder / "config.json", "OmniVoice")
        forbid_custom_code(folder)
        model = Checkpoint.read(folder / "model.safetensors", device, cuda.precision(device, fits_fp16=True))
        self._compiler = cuda.Compiler(has_varying_rows=True)
        self.sampler = Sampler(Backbone(model, config), options, self._compiler)
        self._codec = HiggsCodec(folder / "audio_tokenizer", config.num_audio_codebook, device)
        self._vocoder_compiler = cuda.Compiler()
        self.prompts = PromptBuilder(folder, self._codec)
        self._batcher, self._steps = Batcher(BATCH_TOKENS, name, device), options.steps

    def reserve(self, budget: ModelBudget, warn: OnWarning) -> int:
        if cuda.is_worth_compiling(
            budget.speech_s * COMPILING_SAVES_S * self._steps / 32, self._codec.device
        ):
            self._compiler.turn_on(warn)
            self._vocoder_compiler.turn_on(warn)
        return budget.slots

    @torch.inference_mode()
    def speak(self, requests: Sequence[Request]) -> Iterator[Audio]:
        prompts = list(map(self.prompts.build, requests))
        yield from self._batcher.run(
            [*map(self.sampler.tokens, prompts)], lambda batch: self._make(prompts[batch])
        )

    @torch.inference_mode()
    def fast_path_error(self) -> float:
        prompts = list(map(self.prompts.build, probe_requests()))
        return max(self.sampler.fast_path_error(prompts), self._vocoder_queue().fast_path_error())

    def _make(self, prompts: Sequence[Prompt]) -> list[Audio]:
        codes, queue = cuda.download(self.sampler.sample(prompts).short())(), self._vocoder_queue()
        for index, each in enumerate(np.split(codes, np.cumsum([prompt.frames for prompt in prompts])[:-1])):
            queue.add(str(index), [Segment(each)])
        takes = queue.finish()
        return [_tidy(takes[str(index)], prompt.slice.gain) for index, prompt in enumerate(prompts)]

    def _vocoder_queue(self) -> VocoderQueue | VocoderThread:
        """A new one for each batch, since one that memory has run out on is left in disorder."""
        return new_vocoder_queue(self._codec, WINDOW, self._vocoder_compiler)


def _tidy(samples: Samples, gain: float) -> Audio:
    if np.isfinite(samples).all():  # Otherwise the run should see that they are not.
        samples = with_soft_ends(shorten_silences(samples, pause_ms=500, start_ms=100, end_ms=100) / gain)
    return Audio(samples, RATE)
