"""Compute on a CPU what a card would: flash attention, and half-precision products that sum in fp32."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from tests.support.simulated_card.device import device, require, values_of
from tests.support.simulated_card.rules import PRODUCTS

_HALVES = torch.float16, torch.bfloat16


def compute(function, name, args, kwargs):
    if name.startswith("_flash_attention_forward"):
        return _flash(*args, **kwargs), None, None, None, None
    if name in PRODUCTS and args[0].dtype in _HALVES and device.has_values and "out" not in kwargs:
        return function(*(x.float() if isinstance(x, Tensor) else x for x in args), **kwargs).to(
            args[0].dtype
        )
    if name == "repeat_interleave" and not device.has_values and isinstance(args[-1], Tensor):
        kwargs = {"output_size": args[-1].numel()} | kwargs  # Counts that have no values are taken to be 1.
    if name == "istft" and not device.has_values:  # It reads its window, so it is given one.
        spectra, size, hop, *_ = args
        return function(values_of(spectra), size, hop, window=torch.ones(size)).to(device.backing)
    return function(*args, **kwargs)


def _flash(
    q, k, v, q_starts, k_starts, most_queries, most_keys, dropout, is_causal, debug,
    *, seqused_k=None, window_size_left=-1, window_size_right=-1,
):  # fmt: skip
    """By its definition. Rows that belong to no sequence are NaN."""
    _check_flash(q, k, v, q_starts, k_starts, seqused_k)
    attended = torch.full_like(q, torch.nan, memory_format=torch.contiguous_format)
    if not device.has_values:
        return attended
    q_lengths, k_lengths = q_starts.diff(), k_starts.diff() if seqused_k is None else seqused_k
    is_bounded = q_lengths.max() <= most_queries and k_lengths.max() <= most_keys
    is_inside = q_starts[-1] <= len(q) and (k_starts[:-1] + k_lengths).max() <= len(k)
    require(is_bounded and is_inside, "CUDA error: illegal memory access (flash)")
    left, right = window_size_left, 0 if is_causal else window_size_right
    for queries, keys in set(zip(q_lengths.tolist(), k_lengths.tolist(), strict=True)):
        alike = (q_lengths == queries) & (k_lengths == keys)
        rows = q_starts[:-1][alike, None] + torch.arange(queries)
        places = k_starts[:-1][alike, None] + torch.arange(keys)
        # The last query lines up with the last key.
        ahead = torch.arange(keys) - torch.arange(queries)[:, None] - keys + queries
        is_seen = ((ahead >= -left) | (left < 0)) & ((ahead <= right) | (right < 0))
        by_head = (x.float().transpose(1, 2) for x in (q[rows], k[places], v[places]))
        attended[rows] = (
            scaled_dot_product_attention(*by_head, is_seen, enable_gqa=True).transpose(1, 2).to(q)
        )
    return attended


def _check_flash(q, k, v, q_starts, k_starts, k_lengths):
    """As `mha_varlen_fwd` does in flash_api.cpp, and then what its kernel assumes."""
    require(device.card.is_ampere_or_later, "FlashAttention only supports Ampere GPUs or newer.")
    require(
        q.dtype in _HALVES and q.dtype == k.dtype == v.dtype, "FlashAttention only supports fp16 and bf16"
    )
    _, heads, width = q.shape
    require(width % 8 == 0 and width <= 256, "head_size must be a multiple of 8, and at most 256")
    require(k.shape == v.shape and k.shape[2] == width and heads % k.shape[1] == 0, "flash: bad heads")
    for x in (q, k, v):
        is_aligned = not (x.storage_offset() % 8 or x.stride(0) % 8 or x.stride(1) % 8)
        require(x.stride(2) == 1 and is_aligned, "CUDA error: misaligned address (flash)")
    for x, size in ((q_starts, len(q_starts)), (k_starts, len(q_starts)), (k_lengths, len(q_starts) - 1)):
        if x is not None:
            require(x.dtype == torch.int32 and x.is_contiguous() and x.shape == (size,), "flash: bad lengths")
