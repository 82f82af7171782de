"""Carry a padded batch from noise to mel spectrograms, so that no take can tell what else was in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from f5_tts.model import DiT
from f5_tts.model.utils import get_epss_timesteps, lens_to_mask
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from besttake.engines.f5.mels import BANDS

MAX_FRAMES = 8192
"""Where the text embedding's table of positions ends."""


@dataclass(frozen=True, eq=False)
class Prompt:
    """All that decides one take's mel."""

    mel: Tensor
    """The slice's, frames × bands."""
    tokens: Sequence[int]
    frames: int
    """Of the slice and the take together."""
    seed: int


@dataclass(frozen=True)
class Sampler:
    network: DiT
    steps: int
    guidance: float
    dtype: torch.dtype = torch.float32
    """Of the network's arithmetic. The state and the times stay fp32: in bf16, early times coincide."""

    @property
    def device(self) -> torch.device:
        return self.network.proj_out.weight.device

    @torch.inference_mode()
    def sample(self, prompts: Sequence[Prompt]) -> list[Tensor]:
        """Each take's mel, frames × bands, without its slice."""
        state = self._stack([_noise(prompt) for prompt in prompts])
        slices = self._stack(
            [pad(prompt.mel, (0, 0, 0, prompt.frames - len(prompt.mel))) for prompt in prompts]
        )
        frames = [prompt.frames for prompt in prompts]
        # Seeds of one chunk are equally long, and attention has faster kernels when there is no mask.
        mask = lens_to_mask(torch.tensor(frames, device=self.device)) if len(set(frames)) > 1 else None
        # F5's "sway" of -1, which spends most of the steps near the noise.
        times = 1 - torch.cos(get_epss_timesteps(self.steps, self.device, torch.float32) * torch.pi / 2)
        try:
            self.network.text_cond = self._embed_texts(prompts, blank=False)
            self.network.text_uncond = self._embed_texts(prompts, blank=True)
            for now, then in pairwise(times):
                state = state + (then - now) * self._velocity(state, slices, now, mask)
        finally:
            self.network.clear_cache()
        return [mel[len(prompt.mel) : prompt.frames] for mel, prompt in zip(state, prompts, strict=True)]

    def _embed_texts(self, prompts: Sequence[Prompt], blank: bool) -> Tensor:
        # One at a time, because the text encoder normalises over time and would count the padding.
        embedded = []
        for prompt in prompts:
            tokens = torch.tensor([prompt.tokens], dtype=torch.long, device=self.device)
            embedded.append(self.network.text_embed(tokens, prompt.frames, drop_text=blank)[0])
        return self._stack(embedded)

    def _velocity(self, state: Tensor, slices: Tensor, time: Tensor, mask: Tensor | None) -> Tensor:
        guided = self.guidance > 0
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            velocity = self.network(
                state, slices, None, time, mask=mask, cfg_infer=guided, cache=True
            ).float()
        if not guided:
            return velocity
        prompted, unprompted = velocity.chunk(2)
        return prompted + self.guidance * (prompted - unprompted)

    def _stack(self, rows: list[Tensor]) -> Tensor:
        return pad_sequence(rows, batch_first=True).to(self.device)


def _noise(prompt: Prompt) -> Tensor:
    # Drawn on the CPU, so that a seed means the same noise on every device.
    return torch.randn(prompt.frames, BANDS, generator=torch.Generator().manual_seed(prompt.seed))
