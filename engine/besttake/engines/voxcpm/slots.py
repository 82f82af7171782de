"""Both language models' state for each slot, and a patch from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from besttake.engines.continuous.sizing import CacheShape
from besttake.engines.continuous.slots import STATE_BYTES, Generation, Slots
from besttake.engines.layers.packing import Block
from besttake.engines.layers.transformer import Kernels
from besttake.engines.voxcpm.config import ModelConfig
from besttake.engines.voxcpm.flow import Flow
from besttake.engines.voxcpm.language_models import LanguageModels, PatchEncoder
from besttake.engines.voxcpm.prompts import PATCH, Prompt
from besttake.models import cuda


@dataclass(frozen=True)
class Networks:
    config: ModelConfig
    models: LanguageModels
    encoder: PatchEncoder
    flow: Flow

    def slot_bytes(self, positions: int) -> int:
        models, patch = self.models, 4 * self.config.patch_width
        position = models.base.position_bytes + models.residual.position_bytes + patch
        return positions * position + 3 * models.width * models.dtype.itemsize + patch + STATE_BYTES


class PatchSlots(Slots[Prompt]):
    """`frames` also holds the patch before each slot's next."""

    fewest_frames = 3

    def __init__(self, networks: Networks, shape: CacheShape, compiler: cuda.Compiler) -> None:
        models, patch_width = networks.models, networks.config.patch_width
        super().__init__(shape, patch_width, models.device, compiler)
        self._networks, self._models = networks, models
        self._base_cache = self.new_cache(models.base)
        self._residual_cache = self.new_cache(models.residual)
        self.hidden, self._semantic, self._acoustic = (
            self.zeros(models.width, dtype=models.dtype) for _ in range(3)
        )
        self.frames = self.zeros(patch_width, dtype=torch.float32)

    def reference_hidden(self, take: Generation[Prompt]) -> Tensor:
        block = Block([len(take)], len(take), self.device)
        (x, _), attend = self._embed([take], block), partial(cuda.attend_each, block.sequences, None)
        return self._models.base.forward(x, block.positions(), attend, Kernels())[-1]

    def _prefill(
        self, takes: Sequence[Generation[Prompt]], slots: Sequence[int], block: Block, kernels: Kernels
    ) -> None:
        models, (x, is_patch), ends = self._models, self._embed(takes, block), block.ends()
        hidden = models.base.prefill(x, block, slots, self._base_cache, kernels)
        semantic = torch.where(is_patch, models.quantise(hidden), hidden)
        residual_input = models.residual_input(semantic, x * is_patch)
        acoustic = models.residual.prefill(residual_input, block, slots, self._residual_cache, kernels)
        last_patches = [
            cuda.upload(take.frames[-1], self.device) if len(take.frames) else take.prompt.slice.last_patch
            for take in takes
        ]
        self.assign(
            slots,
            (self.hidden, hidden[ends]),
            (self._semantic, semantic[ends]),
            (self._acoustic, acoustic[ends]),
            (self.frames, torch.stack(last_patches)),
        )

    def _frame(self, at: Tensor, draws: Tensor, may_end: Tensor) -> tuple[Tensor, Tensor]:
        models, slots = self._models, len(at)
        hidden, semantic, acoustic = self.hidden[:slots], self._semantic[:slots], self._acoustic[:slots]
        ends = may_end & models.stops(semantic)
        condition = models.condition(semantic, acoustic)
        self.frames[:slots] = patches = self._networks.flow.sample(
            draws, condition, self.frames[:slots], self.kernels
        )
        embedded = self._networks.encoder.embed(patches, self.kernels)
        hidden.copy_(models.base.step(embedded, at, self._base_cache, self.kernels))
        semantic.copy_(models.quantise(hidden))
        residual_input = models.residual_input(semantic, embedded)
        acoustic.copy_(models.residual.step(residual_input, at, self._residual_cache, self.kernels))
        return torch.ones_like(ends), ends

    def _embed(self, takes: Sequence[Generation[Prompt]], block: Block) -> tuple[Tensor, Tensor]:
        """Each prompt with the patches that its take already has, and which rows are patches."""
        tracks = [np.pad(take.prompt.tokens, (0, len(take.frames)), constant_values=PATCH) for take in takes]
        embedded = []
        for take in takes:
            embedded.append(take.prompt.slice.embedded)
            if len(take.frames):
                with cuda.varying_shapes():
                    embedded.append(
                        self._networks.encoder.embed(cuda.upload(take.frames, self.device), Kernels())
                    )
        tokens = block.pack(tracks)
        x = self._models.embed_text(tokens.clamp(min=0))
        x[cuda.upload(np.flatnonzero(np.concatenate(tracks) == PATCH), self.device)] = torch.cat(embedded)
        return x, (tokens == PATCH)[:, None]
