"""Draw a patch from noise by flow matching, with a small DiT. This is nearly all of VoxCPM2's arithmetic.

The DiT reads the language models' two vectors, the time, the patch before, and the noisy patch. Its guidance
is CFG-Zero*: the first steps are skipped, and the unconditional velocity is scaled to fit the other.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import silu

from besttake.engines.layers.ops import linear
from besttake.engines.layers.transformer import Kernels, Transformer
from besttake.engines.voxcpm.config import ModelConfig
from besttake.engines.voxcpm.language_models import read_patches
from besttake.models.checkpoint import Checkpoint

SKIPPED_SHARE = 0.04


class Flow:
    """Whatever the DiT's precision, the state and the times are fp32."""

    def __init__(self, checkpoint: Checkpoint, config: ModelConfig, steps: int, guidance: float) -> None:
        width, latent = config.dit_config.hidden_dim, config.feat_dim
        self._transformer = Transformer(
            checkpoint / "decoder", config.dit_config.transformer(config.lm_config)
        )
        self._input, self._previous = (
            checkpoint.affine(f"{name}_proj", width, latent) for name in ("in", "cond")
        )
        self._output = checkpoint.affine("out_proj", latent, width)
        self._patch_size, self._guidance = config.patch_size, guidance

        even = torch.linspace(1, 0, steps + 1)
        times = (2 * even + torch.cos(torch.pi / 2 * even) - 1)[max(1, int(SKIPPED_SHARE * (steps + 1))) :]
        strides, exact = -times.diff(), checkpoint.to(torch.float32)
        time_tokens = _embed_times(exact / "time_mlp", times[:-1], width) + _embed_times(
            exact / "delta_time_mlp", strides * config.dit_config.dit_mean_mode, width
        )
        self._steps = list(zip(time_tokens.to(checkpoint.dtype), strides.to(time_tokens.device), strict=True))

    def sample(self, noise: Tensor, condition: Tensor, previous: Tensor, kernels: Kernels) -> Tensor:
        """`noise` and `previous` are patches. Every tensor has a row for each take."""
        state, noisy = noise, slice(-self._patch_size, None)

        def tokens(patches: Tensor, layer: tuple[Tensor, Tensor]) -> Tensor:
            latents = patches.to(condition.dtype).unflatten(1, (self._patch_size, -1))
            return linear(latents, *layer).repeat(2, 1, 1)

        conditions, before = (
            torch.cat([condition, torch.zeros_like(condition)]),
            tokens(previous, self._previous),
        )
        for time, stride in self._steps:
            x = torch.cat(
                [conditions, time.expand(len(before), 1, -1), before, tokens(state, self._input)], 1
            )
            velocities = linear(read_patches(self._transformer, x, noisy, kernels), *self._output)
            state = state - stride * self._guided(*velocities.flatten(1).float().chunk(2))
        return state

    def _guided(self, velocity: Tensor, unconditional: Tensor) -> Tensor:
        fit = (velocity * unconditional).sum(1) / (unconditional.square().sum(1) + 1e-8)
        return torch.lerp(fit[:, None] * unconditional, velocity, self._guidance)


def _embed_times(mlp: Checkpoint, times: Tensor, width: int) -> Tensor:
    first, second = (mlp.affine(f"linear_{index}", width, width) for index in (1, 2))
    angles = 1000 * times[:, None] * (torch.arange(width // 2) * -(math.log(10_000) / (width // 2 - 1))).exp()
    waves = torch.cat([angles.sin(), angles.cos()], 1).to(first.weight.device)
    return linear(silu(linear(waves, *first)), *second)
