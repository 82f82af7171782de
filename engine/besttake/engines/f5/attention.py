"""Self-attention that ignores padding.

F5's own masked attention expands the mask to batch × heads × frames × frames, which torch then writes out in
full in every layer. Here it stays one row per take.
"""

from dataclasses import dataclass

import torch
from f5_tts.model.modules import Attention
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from x_transformers.x_transformers import apply_rotary_pos_emb


@dataclass(frozen=True)
class PaddedAttention:
    """Stands in for the `processor` of F5's attention layers."""

    rotary_heads: int | None
    """How many heads are told the position; `None` for all of them."""

    def __call__(
        self, layer: Attention, x: Tensor, mask: Tensor | None, rope: tuple[Tensor, float]
    ) -> Tensor:
        query, key, value = (
            project(x).unflatten(-1, (layer.heads, -1)).transpose(1, 2)
            for project in (layer.to_q, layer.to_k, layer.to_v)
        )
        if layer.q_norm is not None:
            query, key = layer.q_norm(query), layer.k_norm(key)
        audible = None if mask is None else mask[:, None, None, :]
        angles, _ = rope
        mixed = scaled_dot_product_attention(
            self._rotate(query, angles), self._rotate(key, angles), value, audible
        )
        project_out, _dropout = layer.to_out
        return project_out(mixed.transpose(1, 2).flatten(2))

    def _rotate(self, heads: Tensor, angles: Tensor) -> Tensor:
        if self.rotary_heads is None:
            return apply_rotary_pos_emb(heads, angles)
        told, rest = heads[:, : self.rotary_heads], heads[:, self.rotary_heads :]
        return torch.cat([apply_rotary_pos_emb(told, angles), rest], dim=1)
