"""VoxCPM2, loaded, as continuous batching sees it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from besttake.engines.continuous.sizing import CacheShape
from besttake.engines.continuous.slots import Generation
from besttake.engines.inputs import cap_s
from besttake.engines.layers.config import read_config
from besttake.engines.layers.vocoder_queue import Segment
from besttake.engines.protocol import Request
from besttake.engines.voxcpm.config import RATE, ModelConfig, Options
from besttake.engines.voxcpm.flow import Flow
from besttake.engines.voxcpm.language_models import LanguageModels, PatchEncoder
from besttake.engines.voxcpm.prompts import Prompt, PromptBuilder
from besttake.engines.voxcpm.slots import Networks, PatchSlots
from besttake.engines.voxcpm.vae import VaeDecoder, VaeEncoder
from besttake.models import cuda
from besttake.models.checkpoint import Checkpoint
from besttake.models.custom_code import forbid_custom_code

TOKENS_PER_S = 12.5
"""Of text, allowed for in the cache: about one for each letter, as its rarer scripts need."""


class VoxCpmModel:
    rate, frames_per_step = RATE, 2
    compiling_saves_s = 0.001  # Taken to be as for Qwen3-TTS.

    @torch.inference_mode()
    def __init__(self, folder: Path, device: str, options: Options) -> None:
        config = read_config(ModelConfig, folder / "config.json", "VoxCPM2")
        forbid_custom_code(folder)
        model = Checkpoint.read(folder / "model.safetensors", device, cuda.precision(device, fits_fp16=False))
        flow = Flow(model / "feat_decoder.estimator", config, options.steps, options.guidance)
        self.networks = Networks(config, LanguageModels(model, config), PatchEncoder(model, config), flow)
        vae_file = next(folder.glob("audiovae.safetensors"), folder / "audiovae.pth")
        vae, vae_config = Checkpoint.read(vae_file, device, torch.float32), config.audio_vae_config
        self.codec = VaeDecoder(vae / "decoder", vae_config, config.patch_size)
        vae_encoder = VaeEncoder(vae / "encoder", vae_config, config.patch_size)
        cuda.release_memory(device)
        self.device, self._patches_per_s = self.codec.device, RATE / self.codec.frame_samples
        self._prompts = PromptBuilder(folder, vae_encoder, self.networks.encoder, options.transcript)
        self._uses_transcript = options.transcript

    def positions(self, speech_s: float) -> int:
        """A slice that is continued is there twice, and is about half of the speech."""
        return math.ceil(
            (self._patches_per_s * (1.5 if self._uses_transcript else 1) + TOKENS_PER_S) * speech_s
        )

    def slot_bytes(self, positions: int) -> int:
        return self.networks.slot_bytes(positions)

    def new_slots(self, shape: CacheShape, compiler: cuda.Compiler) -> PatchSlots:
        return PatchSlots(self.networks, shape, compiler)

    def begin(self, key: str, request: Request) -> Generation[Prompt]:
        config, most_patches = self.networks.config, math.ceil(self._patches_per_s * cap_s(request.spoken))
        # On the CPU, so that a seed means the same on every device, and in the order that the makers draw it.
        generator = torch.Generator().manual_seed(request.seed)
        noise = torch.randn(most_patches, config.feat_dim, config.patch_size, generator=generator)
        no_patches = np.zeros((0, config.patch_width), np.float32)
        return Generation(key, self._prompts.build(request), noise.mT.flatten(1).numpy(), no_patches)

    def segments(self, take: Generation[Prompt]) -> Sequence[Segment]:
        context = take.prompt.slice.context()
        return [Segment(np.concatenate([context, take.frames]), len(context))]

    def codec_error(self) -> float:
        return 0.0  # It has only its vocoder.
