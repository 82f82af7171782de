"""A transformer of the Llama family: RMS norms, a rotary embedding, grouped keys and a gated feed-forward.

A layer is two free functions, one on either side of attention, so that one compilation serves all layers.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from besttake.engines.layers.config import TransformerConfig
from besttake.engines.layers.ops import (
    Rotation,
    attend_cached,
    causal_attention,
    linear,
    packed,
    rms_norm,
    rotate_heads,
    swiglu,
)
from besttake.engines.layers.packing import Block
from besttake.models import cuda
from besttake.models.checkpoint import Checkpoint
from besttake.models.cuda import AttendPacked, Compiler

KeysValues = tuple[Tensor, Tensor]
"""One layer's cache, each [slots, positions, key heads, head width]."""


class Layer(NamedTuple):
    attention_norm: Tensor
    qkv: Tensor
    query_norm: Tensor | None
    key_norm: Tensor | None
    output: Tensor
    mlp_norm: Tensor
    gate_up: Tensor
    down: Tensor
    heads: tuple[int, int, int]
    eps: float


class Kernels:
    """The functions of a layer, compiled or as they are written."""

    def __init__(self, compiler: Compiler | None = None) -> None:
        self.project = compiler(project) if compiler else project
        self.project_and_store = compiler(project_and_store) if compiler else project_and_store
        self.feed_forward = compiler(feed_forward) if compiler else feed_forward


class Transformer:
    def __init__(self, checkpoint: Checkpoint, config: TransformerConfig) -> None:
        self.config = config
        self.layers = [
            _load_layer(checkpoint / "layers" / index, config) for index in range(config.num_hidden_layers)
        ]
        self.norm = checkpoint.take("norm.weight", config.hidden_size)
        frequencies = rope_frequencies(config.head_dim, config.rope_theta) / torch.tensor(
            config.rope_divisors
        )
        self._frequencies = frequencies.to(self.norm.device)

    @property
    def position_bytes(self) -> int:
        """Of its cache, for one position of one slot."""
        return (
            2 * len(self.layers) * self.config.num_key_value_heads * self.config.head_dim * self.norm.itemsize
        )

    def new_cache(self, slots: int, positions: int) -> list[KeysValues]:
        shape = slots, positions, self.config.num_key_value_heads, self.config.head_dim
        return [(self.norm.new_zeros(shape), self.norm.new_zeros(shape)) for _ in self.layers]

    def forward(
        self,
        x: Tensor,
        positions: Tensor,
        attend: AttendPacked,
        kernels: Kernels,
        store: Callable[[int, Tensor, Tensor], None] | None = None,
        wanted: Tensor | None = None,
    ) -> Tensor:
        """Whole sequences, end to end as [tokens, width]. `store` gets each layer's keys and values.

        If only the rows in `wanted` are, the last layer leaves out the others.
        """
        rotation = rope(positions, self._frequencies, x.dtype, self.config.rope_gain)
        for index, layer in enumerate(self.layers):
            queries, keys, values = kernels.project(x, layer, rotation)
            if store:
                store(index, keys, values)
            attended = attend(queries, keys, values)
            if wanted is not None and layer is self.layers[-1]:
                x, attended = x[wanted], attended[wanted]
            x = kernels.feed_forward(x, attended, layer)
        return rms_norm(x, self.norm, self.config.rms_norm_eps)

    def prefill(
        self, x: Tensor, block: Block, slots: Sequence[int], cache: Sequence[KeysValues], kernels: Kernels
    ) -> Tensor:
        """A causal `forward`, which leaves each of the block's sequences in its slot of the cache."""
        positions, filled = block.positions(), block.filled
        places = cuda.upload(np.repeat(slots, block.lengths), x.device), positions[:filled]

        def store(layer: int, keys: Tensor, values: Tensor) -> None:
            cache[layer][0][places], cache[layer][1][places] = keys[:filled], values[:filled]

        attend = causal_attention(block.sequences, None, x)
        return self.forward(x, positions, attend, kernels, store)

    def step(self, x: Tensor, positions: Tensor, cache: Sequence[KeysValues], kernels: Kernels) -> Tensor:
        """One more token for each of the first slots, as [slots, width]."""
        rotation = rope(positions, self._frequencies, x.dtype, self.config.rope_gain)
        lengths = (positions + 1).int()
        for layer, (keys, values) in zip(self.layers, cache, strict=True):
            if len(x) < len(keys):
                keys, values = keys[: len(x)], values[: len(x)]
            queries = kernels.project_and_store(x, layer, rotation, keys, values, positions)
            x = kernels.feed_forward(x, attend_cached(queries, keys, values, lengths), layer)
        return rms_norm(x, self.norm, self.config.rms_norm_eps)


def project(x: Tensor, layer: Layer, rotation: Rotation) -> tuple[Tensor, Tensor, Tensor]:
    fused = linear(rms_norm(x, layer.attention_norm, layer.eps), layer.qkv).unflatten(
        1, (sum(layer.heads), -1)
    )
    first_key, first_value = layer.heads[0], layer.heads[0] + layer.heads[1]
    queries = rotate_heads(fused, slice(0, first_key), layer.query_norm, layer.eps, rotation)
    keys = rotate_heads(fused, slice(first_key, first_value), layer.key_norm, layer.eps, rotation)
    return queries, keys, fused[:, first_value:]


def project_and_store(
    x: Tensor, layer: Layer, rotation: Rotation, keys: Tensor, values: Tensor, positions: Tensor
) -> Tensor:
    slots = torch.arange(len(x), device=x.device)
    queries, keys[slots, positions], values[slots, positions] = project(x, layer, rotation)
    return queries


def feed_forward(x: Tensor, attended: Tensor, layer: Layer) -> Tensor:
    x = linear(attended, layer.output, residual=x)
    return linear(
        swiglu(linear(rms_norm(x, layer.mlp_norm, layer.eps), layer.gate_up)), layer.down, residual=x
    )


def rope_frequencies(head_width: int, theta: float) -> Tensor:
    return 1 / theta ** (torch.arange(0, head_width, 2, dtype=torch.float32) / head_width)


def rope(positions: Tensor, frequencies: Tensor, dtype: torch.dtype, gain: float = 1.0) -> Rotation:
    """`frequencies` are for half a head, and are those of all heads or have a row for each."""
    angles = positions[:, None, None] * frequencies
    cos, sin = gain * angles.cos(), gain * angles.sin()
    return torch.cat([cos, cos, -sin, sin], -1).unflatten(-1, (2, -1)).to(dtype)


def load_qkv(attention: Checkpoint, heads: Sequence[int], head_width: int, width: int) -> Tensor:
    named = zip("qkv", heads, strict=True)
    return torch.cat([attention.take(f"{name}_proj.weight", n * head_width, width) for name, n in named])


def with_layer_scale(layer: Checkpoint, branch: str, weight: Tensor) -> Tensor:
    """A layer scale is folded into the projection that it follows."""
    return weight * layer.take(f"{branch}_layer_scale.scale", len(weight))[:, None]


def _load_layer(layer: Checkpoint, config: TransformerConfig) -> Layer:
    width, inner, head_width = config.hidden_size, config.intermediate_size, config.head_dim
    heads = config.num_attention_heads, config.num_key_value_heads, config.num_key_value_heads
    attention, mlp = layer / "self_attn", layer / "mlp"
    output = attention.take("o_proj.weight", width, heads[0] * head_width)
    down = mlp.take("down_proj.weight", width, inner)
    if config.has_layer_scales:
        output, down = with_layer_scale(layer, "self_attn", output), with_layer_scale(layer, "mlp", down)
    if config.residual_scale != 1:
        output, down = config.residual_scale * output, config.residual_scale * down
    query_norm, key_norm = (
        attention.take(f"{name}_norm.weight", head_width) if config.has_qk_norms else None for name in "qk"
    )
    return Layer(
        layer.take("input_layernorm.weight", width),
        packed(load_qkv(attention, heads, head_width, width)),
        query_norm,
        key_norm,
        packed(output),
        layer.take("post_attention_layernorm.weight", width),
        packed(torch.cat([mlp.take(f"{name}_proj.weight", inner, width) for name in ("gate", "up")])),
        packed(down),
        heads,
        config.rms_norm_eps,
    )
