"""The operations in which the layers spend their time.

Each is written in torch, which a card compiles. A CPU gets oneDNN's products and the loops of `cpu_kernels`.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from besttake.engines.layers import cpu_kernels
from besttake.models import cuda

Rotation = Tensor
"""[tokens, 1 or heads, 2, head width]: what a head is multiplied by, and what its swapped halves are."""
Rows = NDArray[np.int64]

_INSTRUCTIONS = torch.backends.cpu.get_cpu_capability() if torch.backends.mkldnn.is_available() else ""


def has_cpu_kernels(x: Tensor) -> bool:
    return x.is_cpu and not torch.compiler.is_compiling()


def packed(weight: Tensor) -> Tensor:
    """A weight in oneDNN's own layout, for `linear` alone. Otherwise it is rearranged at every call."""
    if has_cpu_kernels(weight) and _INSTRUCTIONS in ("AVX2", "AVX512"):
        return torch.ops.mkldnn._reorder_linear_weight(weight, 64)
    return weight


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, residual: Tensor | None = None) -> Tensor:
    # torch gives an fp32 product to MKL, which uses AVX-512 only on Intel's processors.
    if has_cpu_kernels(x) and (weight.is_mkldnn or (_INSTRUCTIONS, x.dtype) == ("AVX512", torch.float32)):
        if residual is None:
            return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
        return torch.ops.mkldnn._linear_pointwise.binary(x, residual, weight, bias, "add")
    product = functional.linear(x, weight, bias)
    return product if residual is None else residual + product


def rms_norm(x: Tensor, gain: Tensor, eps: float) -> Tensor:
    if not has_cpu_kernels(x):
        return functional.rms_norm(x, gain.shape, gain, eps)
    cpu_kernels.run(cpu_kernels.rms_norm, x.numel(), x.contiguous(), gain, eps, out := x.new_empty(x.shape))
    return out


def rotate(x: Tensor, rotation: Rotation) -> Tensor:
    swapped = x.unflatten(-1, (2, -1)).flip(-2).flatten(-2)
    return torch.addcmul(x * rotation[:, :, 0], swapped, rotation[:, :, 1])


def rotate_heads(x: Tensor, heads: slice, gain: Tensor | None, eps: float, rotation: Rotation) -> Tensor:
    """Those heads of [tokens, heads, width], normalised if they have a gain, and all rotated alike."""
    if not has_cpu_kernels(x):
        return rotate(x[:, heads] if gain is None else rms_norm(x[:, heads], gain, eps), rotation)
    loop, out = cpu_kernels.rotate_heads(x.shape[2], gain is not None), x.new_empty(x[:, heads].shape)
    gain = x.new_empty(0) if gain is None else gain
    cpu_kernels.run(loop, out.numel(), x, rotation, gain, eps, heads.start, out)
    return out


def swiglu(x: Tensor) -> Tensor:
    """The first half of each row gates the second."""
    gate, up = x.chunk(2, -1)
    if not has_cpu_kernels(x):
        return functional.silu(gate) * up
    cpu_kernels.run(cpu_kernels.swiglu, x.numel(), x.unflatten(1, (2, -1)), out := x.new_empty(up.shape))
    return out


def masked(x: Tensor, is_present: Tensor) -> Tensor:
    """With zeros in the rows of each frame that is not present."""
    return (x.unflatten(0, (len(is_present), -1)) * is_present[:, None, None]).flatten(0, 1)


def snake(x: Tensor, frequency: Tensor, gain: Tensor, is_present: Tensor | None = None) -> Tensor:
    if not has_cpu_kernels(x):
        x = torch.addcmul(x, (x * frequency).sin_().square_(), gain)
        return x if is_present is None else masked(x, is_present)
    out, is_present = x.new_empty(x.shape), torch.tensor([True]) if is_present is None else is_present
    cpu_kernels.run(cpu_kernels.snake, x.numel(), x.contiguous(), frequency, gain, is_present, out)
    return out


def attend_cached(queries: Tensor, keys: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """A `cuda.Attend` for any device."""
    if not has_cpu_kernels(queries):
        return cuda.cached_attention(queries.device, queries.dtype)(queries, keys, values, lengths)
    firsts = keys.shape[1] * np.arange(len(keys))
    return _attend_spans(firsts, lengths.long().numpy(), queries, keys.flatten(0, 1), values.flatten(0, 1))


def causal_attention(lengths: Sequence[int], window: int | None, like: Tensor) -> cuda.AttendPacked:
    """`cuda.packed_attention` for any device: that of `like`, and in its precision."""
    if not has_cpu_kernels(like):
        return cuda.packed_attention(lengths, window, like.device, like.dtype)
    seen = np.concatenate([np.arange(1, length + 1) for length in lengths]).clip(1, window or max(lengths))
    return partial(_attend_spans, np.arange(1, len(seen) + 1) - seen, seen)


def _attend_spans(firsts: Rows, lengths: Rows, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    (_, heads, width), key_heads = queries.shape, keys.shape[1]
    loop, out = cpu_kernels.attend(key_heads, heads // key_heads, width), queries.new_empty(queries.shape)
    tensors = (tensor.contiguous() for tensor in (queries, keys, values))
    cpu_kernels.run(loop, int(lengths.sum()) * heads * width // 4, *tensors, firsts, lengths, out)
    return out.flatten(1)
