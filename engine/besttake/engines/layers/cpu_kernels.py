"""Fused loops for a CPU, which numba compiles on first use. `ops` has the definition of each in torch.

They read and write fp32 or bf16, and compute in fp32. NumPy has no bf16, so its bits are held as int16.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from math import log, pi
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload
from numpy.typing import NDArray
from torch import Tensor

Array = NDArray[Any]
Loop = Callable[..., Any]
f32 = np.float32

THREAD_ELEMENTS = 400_000
"""The least work that repays waking another thread."""
# numba's own threads would start a second OpenMP runtime, or change the thread count of torch's.
_threads = ThreadPoolExecutor(256)


def run(loop: Loop, elements: int, *arguments: Tensor | Array | float) -> None:
    """Call `loop(start, stop, *arguments)` over the rows of the first argument, shared among the cores."""
    arrays: list[Any] = [_as_array(value) if isinstance(value, Tensor) else value for value in arguments]
    rows = len(arrays[0])
    parts = max(1, min(torch.get_num_threads(), rows, elements // THREAD_ELEMENTS))
    own, *others = pairwise(rows * part // parts for part in range(parts + 1))
    started = [_threads.submit(loop, *span, *arrays) for span in others]
    loop(*own, *arrays)
    for future in started:
        future.result()


def _as_array(tensor: Tensor) -> Array:
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _compiled(loop: Loop) -> Loop:
    # Sums may be reordered, so that they vectorise, but a NaN must still come through.
    options: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    try:
        return numba.njit(loop, cache=True, **options)
    except RuntimeError:  # There is no folder in which to keep the machine code.
        return numba.njit(loop, **options)


def _read(stored: Any) -> Any:
    """An element of an array, as fp32."""


def _rounded(value: Any, array: Array) -> Any:
    """An fp32 value, as the nearest element of that array's type."""


@overload(_read)
def _compile_read(stored):  # type: ignore[no-untyped-def]
    if stored == numba.int16:
        return lambda stored: np.int32(stored << 16).view(np.float32)
    return lambda stored: stored


@overload(_rounded)
def _compile_rounded(value, array):  # type: ignore[no-untyped-def]
    if array.dtype == numba.int16:
        return lambda value, array: np.int16(np.int32(f32(value).view(np.int32) + 0x8000) >> 16)
    return lambda value, array: value


@_compiled
def _exp(x: Any) -> Any:
    """A power of two times a Taylor series. The C library's function would not vectorise."""
    x = min(max(x, f32(-87)), f32(87))
    power = np.rint(x * f32(1 / log(2)))
    rest, total = x - power * f32(log(2)), f32(1)
    for order in range(6, 0, -1):
        total = f32(1) + total * rest * f32(1 / order)
    return total * np.int32(np.int32(power + f32(127)) << 23).view(np.float32)


@_compiled
def _sin_squared(x: Any) -> Any:
    """A Taylor series, within the period of π that is nearest to zero."""
    rest, total = x - np.rint(x * f32(1 / pi)) * f32(pi), f32(1)
    for order in range(11, 1, -2):
        total = f32(1) - total * (rest * rest) * f32(1 / (order * (order - 1)))
    return (rest * total) * (rest * total)


@_compiled
def rms_norm(start: int, stop: int, x: Array, gain: Array, eps: float, out: Array) -> None:
    for row in range(start, stop):
        squares = f32(0)
        for at in range(x.shape[1]):
            squares += _read(x[row, at]) * _read(x[row, at])
        scale = f32(1 / np.sqrt(squares / x.shape[1] + eps))
        for at in range(x.shape[1]):
            out[row, at] = _rounded(_read(x[row, at]) * scale * _read(gain[at]), out)


@cache
def rotate_heads(width: int, is_normalised: bool) -> Loop:
    """The loop for heads of one width. With that a constant, it unrolls."""
    half = width // 2

    @_compiled
    def loop(
        start: int, stop: int, x: Array, rotation: Array, gain: Array, eps: float, first: int, out: Array
    ) -> None:
        head = np.empty(width, np.float32)
        for row in range(start, stop):
            for index in range(out.shape[1]):
                squares = f32(0)
                for at in range(width):
                    head[at] = _read(x[row, first + index, at])
                    squares += head[at] * head[at]
                if is_normalised:
                    scale = f32(1) / np.sqrt(squares / f32(width) + f32(eps))
                    for at in range(width):
                        head[at] *= scale * _read(gain[at])
                for at in range(half):
                    cos, sin = _read(rotation[row, 0, 0, at]), _read(rotation[row, 0, 1, half + at])
                    out[row, index, at] = _rounded(head[at] * cos - head[half + at] * sin, out)
                    out[row, index, half + at] = _rounded(head[half + at] * cos + head[at] * sin, out)

    return loop


@_compiled
def swiglu(start: int, stop: int, x: Array, out: Array) -> None:
    for row in range(start, stop):
        for at in range(x.shape[2]):
            gate = _read(x[row, 0, at])
            out[row, at] = _rounded(gate / (f32(1) + _exp(-gate)) * _read(x[row, 1, at]), out)


@_compiled
def snake(
    start: int, stop: int, x: Array, frequency: Array, gain: Array, is_present: Array, out: Array
) -> None:
    for row in range(start, stop):
        for at in range(x.shape[1]):
            value = _read(x[row, at])
            out[row, at] = _rounded(value + _read(gain[at]) * _sin_squared(value * _read(frequency[at])), out)
        if not is_present[row * len(is_present) // len(x)]:
            out[row] = 0


@cache
def attend(key_heads: int, group: int, width: int) -> Loop:
    """Each query's attention to its own span of the keys, which it reads in the order in which they lie."""
    heads = key_heads * group

    @_compiled
    def loop(
        start: int,
        stop: int,
        queries: Array,
        keys: Array,
        values: Array,
        firsts: Array,
        lengths: Array,
        out: Array,
    ) -> None:
        query, total = np.empty((heads, width), np.float32), np.empty((heads, width), np.float32)
        scores, sums = np.empty((heads, lengths.max()), np.float32), np.empty(heads, np.float32)
        for row in range(start, stop):
            own_keys, own_values, length = keys[firsts[row] :], values[firsts[row] :], lengths[row]
            for head in range(heads):
                for at in range(width):
                    query[head, at], total[head, at] = _read(queries[row, head, at]) * f32(width**-0.5), 0
            for position in range(length):
                for head in range(heads):
                    score = f32(0)
                    for at in range(width):
                        score += query[head, at] * _read(own_keys[position, head // group, at])
                    scores[head, position] = score
            for head in range(heads):
                highest, sum_ = scores[head, 0], f32(0)
                for position in range(length):
                    highest = max(highest, scores[head, position])
                for position in range(length):
                    scores[head, position] = _exp(scores[head, position] - highest)
                    sum_ += scores[head, position]
                sums[head] = sum_
            for position in range(length):
                for head in range(heads):
                    weight = scores[head, position]
                    for at in range(width):
                        total[head, at] += weight * _read(own_values[position, head // group, at])
            for head in range(heads):
                for at in range(width):
                    out[row, head, at] = _rounded(total[head, at] / sums[head], out)

    return loop
