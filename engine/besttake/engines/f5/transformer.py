"""F5's transformer, rearranged to run many takes at once. It computes what F5's `DiT` does.

Takes, and both branches of their guidance, lie end to end in one row of frames, so none is padded. Only
attention and the position convolutions look along that row, and neither looks from one take into the next.

All takes are at the same solver step, and the steps' times are fixed. So whatever F5 derives from the time is
computed once, on loading, and each adaptive norm becomes a plain layer norm.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from f5_tts.model import DiT
from f5_tts.model.modules import DiTBlock
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, mish, rms_norm, silu

from besttake.engines.layers.dac import as_convolution, convolve
from besttake.engines.layers.ops import Rotation, linear, rotate
from besttake.engines.layers.packing import round_up
from besttake.engines.layers.transformer import rope
from besttake.models import cuda
from besttake.models.checkpoint import Affine

_EPSILON = 1e-6
SPACED_UNIT = 2048
"""cuDNN builds a plan for each new shape, so on a card the convolutions' row is a multiple of this."""


@dataclass(frozen=True)
class Layout:
    """Where a batch's sequences lie."""

    rotation: Rotation
    attend: cuda.AttendPacked
    spaced_rows: Tensor
    """Each frame's place in the convolutions' row, where zeros keep the sequences apart."""
    spaced_length: int


class Transformer(nn.Module):
    @torch.no_grad()
    def __init__(self, network: DiT, times: Tensor, rotary_heads: int | None, dtype: torch.dtype) -> None:
        """Takes `network` apart. The first `rotary_heads` get the rotary embedding, or with `None` all."""
        super().__init__()
        time_embed = silu(network.time_embed(times))
        self.layers = nn.ModuleList(_Layer(block, time_embed) for block in network.transformer_blocks)
        self.proj_in, self.proj_out = network.input_embed.proj, network.proj_out
        convolutions = network.input_embed.conv_pos_embed.conv1d[::2]
        weights, biases = zip(
            *(as_convolution(Affine(each.weight, each.bias)) for each in convolutions), strict=True
        )
        self.position_weights, self.position_biases = (
            nn.Buffer(torch.stack(weights)),
            nn.Buffer(torch.stack(biases)),
        )
        self.skip = network.long_skip_connection
        scale, shift = network.norm_out.linear(time_embed).chunk(2, dim=1)
        self.last_norm = nn.Buffer(torch.stack([1 + scale, shift], dim=1))
        self.to(dtype)
        # These stay in fp32. They run once for a take, and fp16 could not count its frames.
        self.text_encoder, frequencies = network.text_embed, network.rotary_embed.inv_freq
        if rotary_heads is not None:
            frequencies = (
                frequencies * (torch.arange(network.transformer_blocks[0].attn.heads) < rotary_heads)[:, None]
            )
        self.frequencies = nn.Buffer(frequencies)
        self.compiler = cuda.Compiler(has_varying_rows=True)
        # One compilation of either half serves all the layers.
        self._before, self._after = (
            self.compiler(_Layer.before_attention),
            self.compiler(_Layer.after_attention),
        )

    def layout(self, lengths: Sequence[int]) -> Layout:
        device, dtype, gap = self.last_norm.device, self.last_norm.dtype, self.position_weights.shape[2] // 2
        positions = cuda.upload(np.concatenate([*map(np.arange, lengths)]), device)
        spaced = np.arange(sum(lengths)) + gap * np.repeat(np.arange(len(lengths)), lengths)
        return Layout(
            rope(positions, self.frequencies, dtype),
            cuda.bidirectional_attention(lengths, device, dtype),
            cuda.upload(spaced, device),
            round_up(int(spaced[-1]) + 1, SPACED_UNIT if cuda.wants_fixed_shapes(device) else 1),
        )

    def forward(self, inputs: Tensor, layout: Layout, step: int) -> Tensor:
        """From frames × (noisy mel, slice's mel, text) to frames × velocity."""
        hidden = positions = _apply(self.proj_in, inputs)
        for convolution in map(Affine, self.position_weights, self.position_biases):
            spaced = hidden.new_zeros(layout.spaced_length, hidden.shape[1]).index_copy_(
                0, layout.spaced_rows, positions
            )
            positions = mish(convolve(spaced, convolution, is_causal=False)[layout.spaced_rows])
        skip_input = hidden = hidden + positions
        for layer in cast(Sequence[_Layer], self.layers):
            scale, shift, *later = layer.modulation[step]
            attended = layout.attend(*self._before(layer, hidden, scale, shift, layout.rotation))
            hidden = self._after(layer, hidden, attended, *later)
        if self.skip is not None:
            hidden = self.skip(torch.cat([hidden, skip_input], dim=-1))
        return self.proj_out(_normalise(hidden, *self.last_norm[step]))


class _Layer(nn.Module):
    def __init__(self, block: DiTBlock, time_embed: Tensor) -> None:
        super().__init__()
        attention = block.attn
        self.heads, self.attention_out = attention.heads, attention.to_out[0]
        (self.widen, _), _, self.narrow = block.ff.ff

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
        self.gains = nn.Buffer(torch.stack(gains)) if gains else None

    def before_attention(
        self, hidden: Tensor, scale: Tensor, shift: Tensor, rotation: Rotation
    ) -> tuple[Tensor, Tensor, Tensor]:
        projected = linear(_normalise(hidden, scale, shift), self.weight, self.bias)
        queries, keys, values = projected.unflatten(1, (3, self.heads, -1)).unbind(1)
        if self.gains is not None:
            queries = rms_norm(queries, queries.shape[-1:], self.gains[0], _EPSILON)
            keys = rms_norm(keys, keys.shape[-1:], self.gains[1], _EPSILON)
        return rotate(queries, rotation), rotate(keys, rotation), values

    def after_attention(
        self, hidden: Tensor, attended: Tensor, gate: Tensor, scale: Tensor, shift: Tensor, ff_gate: Tensor
    ) -> Tensor:
        hidden = hidden.addcmul(gate, _apply(self.attention_out, attended))
        wide = gelu(_apply(self.widen, _normalise(hidden, scale, shift)), approximate="tanh")
        return hidden.addcmul(ff_gate, _apply(self.narrow, wide))


def _apply(layer: nn.Linear, x: Tensor) -> Tensor:
    return linear(x, layer.weight, layer.bias)


def _normalise(hidden: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return layer_norm(hidden, hidden.shape[-1:], scale, shift, _EPSILON)
