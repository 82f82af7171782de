"""F5's transformer, rearranged to run many takes at once. It computes what F5's `DiT` does.

Takes lie end to end in one row of frames, so none is padded and attention needs no mask. Only attention and
the convolutions look along that row, and they are given one take at a time.

All takes are at the same solver step, and the steps' times are fixed. So whatever F5 derives from the time is
computed once, on loading, and each adaptive norm becomes a plain layer norm.
"""

from collections.abc import Sequence

import torch
from f5_tts.model import DiT
from f5_tts.model.modules import DiTBlock
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import layer_norm, linear, rms_norm, scaled_dot_product_attention, silu

_EPSILON = 1e-6
# Not cuDNN's kernel, which builds a plan for each new length. Hardly any two takes have the same.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Transformer(nn.Module):
    @torch.no_grad()
    def __init__(self, network: DiT, times: Tensor, rotary_heads: int | None, dtype: torch.dtype) -> None:
        """Takes `network` apart. The first `rotary_heads` get the rotary embedding, or with `None` all."""
        super().__init__()
        time_embed = silu(network.time_embed(times))
        self.layers = nn.ModuleList(
            _Layer(block, time_embed, rotary_heads) for block in network.transformer_blocks
        )
        self.input_embed, self.proj_out = network.input_embed, network.proj_out
        self.skip = network.long_skip_connection
        scale, shift = network.norm_out.linear(time_embed).chunk(2, dim=1)
        self.last_norm = nn.Buffer(torch.stack([1 + scale, shift], dim=1))
        self.to(dtype)
        # These stay in fp32. They run once for a take, and fp16 could not count its frames.
        self.text_encoder = network.text_embed
        self.frequencies = nn.Buffer(network.rotary_embed.inv_freq)

    def compile_layers(self) -> None:
        """The halves on either side of attention, whose code is then shared by all layers and lengths."""
        for layer in self.layers:
            for half in ("before_attention", "after_attention"):
                setattr(layer, half, torch.compile(getattr(layer, half), dynamic=True, fullgraph=True))

    def rotary_embedding(self, frames: Sequence[int]) -> Tensor:
        """The cosines and sines for each frame's position in its own take."""
        positions = torch.cat([torch.arange(count) for count in frames]).to(self.frequencies)
        angles = positions[:, None, None, None] * self.frequencies
        return torch.stack([angles.cos(), angles.sin()]).to(self.last_norm)

    def forward(self, inputs: Tensor, frames: Sequence[int], rotary: Tensor, step: int) -> Tensor:
        """From branches × frames × (noisy mel, slice's mel, text) to branches × frames × velocity."""
        hidden = self.input_embed.proj(inputs)
        positions = torch.cat([*map(self.input_embed.conv_pos_embed, hidden.split(frames, 1))], 1)
        skip_input = hidden = hidden + positions
        with sdpa_kernel(_KERNELS):
            for layer in self.layers:
                hidden = layer(hidden, frames, rotary, step)
        if self.skip is not None:
            hidden = self.skip(torch.cat([hidden, skip_input], dim=-1))
        return self.proj_out(_normalise(hidden, *self.last_norm[step]))


class _Layer(nn.Module):
    def __init__(self, block: DiTBlock, time_embed: Tensor, rotary_heads: int | None) -> None:
        super().__init__()
        attention = block.attn
        self.heads, self.rotary_heads = attention.heads, rotary_heads
        self.attention_out, self.feed_forward = attention.to_out[0], block.ff

        shift, scale, gate, ff_shift, ff_scale, ff_gate = block.attn_norm.linear(time_embed).chunk(6, dim=1)
        self.modulation = nn.Buffer(torch.stack([1 + scale, shift, gate, 1 + ff_scale, ff_shift, ff_gate], 1))

        # F5 rotates neighbouring channels together. With the even ones first, two contiguous halves rotate,
        # and the product of a query and a key is the same in any order.
        channels = torch.arange(attention.inner_dim).view(self.heads, -1)
        reordered = torch.cat([channels[:, ::2], channels[:, 1::2]], dim=1)
        parts = [(attention.to_q, reordered), (attention.to_k, reordered), (attention.to_v, channels)]
        self.weight = nn.Buffer(torch.cat([part.weight[rows.flatten()] for part, rows in parts]))
        self.bias = nn.Buffer(torch.cat([part.bias[rows.flatten()] for part, rows in parts]))
        gains = [
            norm.weight[reordered[0]] for norm in (attention.q_norm, attention.k_norm) if norm is not None
        ]
        self.gains = nn.Buffer(torch.stack(gains)[:, None]) if gains else None

    def forward(self, hidden: Tensor, frames: Sequence[int], rotary: Tensor, step: int) -> Tensor:
        scale, shift, *later = self.modulation[step]
        qkv = self.before_attention(hidden, scale, shift, rotary)
        takes = qkv.permute(2, 0, 3, 1, 4).split(frames, dim=3)
        attended = torch.cat([scaled_dot_product_attention(*take).transpose(1, 2) for take in takes], dim=1)
        return self.after_attention(hidden, attended.flatten(2), *later)

    def before_attention(self, hidden: Tensor, scale: Tensor, shift: Tensor, rotary: Tensor) -> Tensor:
        """Branches × frames × (query, key, value) × heads × channels."""
        projected = linear(_normalise(hidden, scale, shift), self.weight, self.bias)
        projected = projected.unflatten(-1, (3, self.heads, -1))
        qk = projected[:, :, :2]
        if self.gains is not None:
            qk.copy_(rms_norm(qk, qk.shape[-1:], eps=_EPSILON) * self.gains)
        (real, imaginary), (cos, sin) = qk[:, :, :, : self.rotary_heads].chunk(2, dim=-1), rotary
        real_sin = real * sin
        real.mul_(cos).addcmul_(imaginary, sin, value=-1)
        imaginary.mul_(cos).add_(real_sin)
        return projected

    def after_attention(
        self, hidden: Tensor, attended: Tensor, gate: Tensor, scale: Tensor, shift: Tensor, ff_gate: Tensor
    ) -> Tensor:
        hidden = hidden.addcmul(gate, self.attention_out(attended))
        return hidden.addcmul(ff_gate, self.feed_forward(_normalise(hidden, scale, shift)))


def _normalise(hidden: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return layer_norm(hidden, hidden.shape[-1:], scale, shift, _EPSILON)
