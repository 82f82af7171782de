"""Whisper's encoder in bf16 on a CPU, where PyTorch's fused attention is no faster than in fp32."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm


def encode_in_bf16(encoder: Any, features: Tensor) -> Tensor:
    """Runs the layers of a transformers encoder. Each clip goes alone, so its neighbours cannot change it."""
    return torch.stack([_encode_clip(encoder, clip) for clip in features])


def _encode_clip(encoder: Any, features: Tensor) -> Tensor:
    # The residual stream is fp32, since it has a few large channels that would swallow what is added.
    x = gelu(encoder.conv2(gelu(encoder.conv1(features)))).T.float().contiguous()
    x += encoder.embed_positions.weight
    for layer in encoder.layers:
        x += _attention(layer.self_attn, _normalised(layer.self_attn_layer_norm, x))
        x += layer.fc2(layer.activation_fn(layer.fc1(_normalised(layer.final_layer_norm, x))))
    return _normalised(encoder.layer_norm, x)


def _normalised(norm: Any, x: Tensor) -> Tensor:
    normalised = layer_norm(x, norm.normalized_shape, norm.weight.float(), norm.bias.float(), norm.eps)
    return normalised.to(norm.weight.dtype)


def _attention(attention: Any, x: Tensor) -> Tensor:
    """A head at a time, so that its scores stay in the cache."""
    projected = (attention.q_proj(x) * attention.scaling, attention.k_proj(x), attention.v_proj(x))
    heads = (each.unflatten(1, (attention.num_heads, -1)).transpose(0, 1).contiguous() for each in projected)
    attended = [(queries @ keys.T).softmax(-1) @ values for queries, keys, values in zip(*heads, strict=True)]
    return attention.out_proj(torch.cat(attended, 1))
