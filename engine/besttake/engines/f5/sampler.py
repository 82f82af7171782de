"""An Euler solver from noise to mel spectrograms. No take depends on the rest of its batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from f5_tts.model.utils import get_epss_timesteps
from torch import Tensor
from torch.nn.functional import pad

from besttake.engines.f5.mels import BANDS
from besttake.engines.f5.transformer import Transformer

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


def solver_times(steps: int) -> Tensor:
    """From 0 to 1 with F5's "sway" of -1, which spends most of the steps near the noise."""
    return 1 - torch.cos(get_epss_timesteps(steps, "cpu", torch.float32) * torch.pi / 2)


@dataclass(frozen=True)
class Sampler:
    """Whatever the network's precision, the state and the times are fp32: in bf16, early times coincide."""

    network: Transformer
    times: Tensor
    guidance: float

    @torch.inference_mode()
    def sample(self, prompts: Sequence[Prompt]) -> list[Tensor]:
        """Each take's mel, frames × bands, without its slice."""
        frames, weight = [prompt.frames for prompt in prompts], self.network.proj_out.weight
        state = torch.cat([_noise(prompt) for prompt in prompts]).to(weight.device)
        inputs = torch.cat(
            [self._inputs(prompt, weight.device).to(weight.dtype) for prompt in prompts], dim=1
        )
        rotary = self.network.rotary_embedding(frames)
        for step, dt in enumerate(self.times.diff().tolist()):
            inputs[..., :BANDS] = state
            velocity, *unconditional = self.network(inputs, frames, rotary, step).float()
            if unconditional:
                velocity = velocity + self.guidance * (velocity - unconditional[0])
            state += dt * velocity
        return [mel[len(prompt.mel) :] for mel, prompt in zip(state.split(frames), prompts, strict=True)]

    def _inputs(self, prompt: Prompt, device: torch.device) -> Tensor:
        """Room for the state, then the slice and the text. Guidance adds a branch that has neither."""
        tokens = torch.tensor([prompt.tokens], dtype=torch.long, device=device)
        mel = pad(prompt.mel.to(device), (BANDS, 0, 0, prompt.frames - len(prompt.mel)))[None]
        branches = [(mel, False), (torch.zeros_like(mel), True)][: 2 if self.guidance else 1]
        return torch.cat(
            [
                torch.cat(
                    [condition, self.network.text_encoder(tokens, prompt.frames, drop_text=drops_text)],
                    dim=-1,
                )
                for condition, drops_text in branches
            ]
        )


def _noise(prompt: Prompt) -> Tensor:
    # Drawn on the CPU, so that a seed means the same noise on every device.
    return torch.randn(prompt.frames, BANDS, generator=torch.Generator().manual_seed(prompt.seed))
