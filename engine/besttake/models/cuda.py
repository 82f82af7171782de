"""All that is particular to CUDA. Each part has a plain fallback for other devices."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from besttake.errors import OnWarning, describe, is_out_of_memory
from besttake.models import devices

Function = TypeVar("Function", bound=Callable[..., Any])
Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""From one query a slot, [slots, heads, width], the cache's keys and values, each [slots, positions,
key heads, width], and how many positions of each slot are filled, to [slots, heads * width]."""
AttendPacked = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From the queries, keys and values of sequences that lie end to end, each [tokens, heads, width], to
[tokens, heads * width]."""
Download = Callable[[], NDArray[Any]]
"""Waits for a tensor that is on its way to the host, and for no work that was queued after it."""

COMPILING_S = 45
"""What compiling a model took on an H100."""


def is_cuda(device: str | torch.device) -> bool:
    return torch.device(device).type == "cuda"


def wants_fixed_shapes(device: str | torch.device) -> bool:
    """A card picks its kernels by shape, and they round differently. On a CPU, padding is only a cost."""
    return is_cuda(device)


def precision(device: str | torch.device, fits_fp16: bool) -> torch.dtype:
    """fp16 on a card, unless the model's activations overflow it. Otherwise bf16 where that is native."""
    if fits_fp16 and is_cuda(device):
        return torch.float16
    return torch.bfloat16 if has_native_bf16(device) else torch.float32


def has_native_bf16(device: str | torch.device) -> bool:
    """Elsewhere bf16 is emulated, and is slower than fp32."""
    if is_cuda(device):
        return _is_ampere_or_later(device)
    # oneDNN has the kernels. It also claims bf16 for plain AVX-512, on which it converts each number.
    features = torch.cpu.get_capabilities()
    has_instructions = features.get("avx512_bf16") or features.get("amx_bf16")
    has_kernels = torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return torch.device(device).type == "cpu" and bool(has_instructions and has_kernels)


def upload(array: NDArray[Any], device: str | torch.device) -> Tensor:
    """Through pinned memory, since a plain copy waits for all the work that is queued on the card."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if is_cuda(device) else tensor.to(device)


def download(tensor: Tensor) -> Download:
    """The tensor must not be written to afterwards, since on a CPU the array shares its memory."""
    if not tensor.is_cuda:
        return tensor.cpu().numpy
    pinned = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True).copy_(tensor, non_blocking=True)
    copied = torch.cuda.current_stream(tensor.device).record_event()

    def wait() -> NDArray[Any]:
        copied.synchronize()
        return pinned.numpy()

    return wait


def release_memory(device: str | torch.device) -> None:
    """Hand back what dropped tensors and graphs held, so that it counts as free."""
    if is_cuda(device):
        gc.collect()
        devices.release_memory(str(device))


def captured(step: Callable[[], None], device: str | torch.device, warn: OnWarning) -> Callable[[], None]:
    """`step` as one CUDA graph. It is run once first, so its state must be such that this does no harm."""
    if not is_cuda(device):
        return step
    step()  # This compiles, and sets cuBLAS up, neither of which a capture allows.
    try:
        return _capture(step, device)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        warn(f"A CUDA graph could not be captured ({describe(error)}). The run goes on without, more slowly.")
        return step


def is_worth_compiling(saved_s: float, device: str | torch.device) -> bool:
    return is_cuda(device) and saved_s >= COMPILING_S


class Compiler:
    """`torch.compile` for one model's functions. While it is off, or after a failure, they run as written.

    With `has_varying_rows`, one compilation serves any number of rows in a function's matrix arguments.
    Weights must then come to it inside a record or a module.
    """

    def __init__(self, has_varying_rows: bool = False) -> None:
        self.is_on, self._has_failed, self._has_varying_rows = False, False, has_varying_rows

    def turn_on(self, warn: OnWarning) -> None:
        self.is_on, self._warn = not self._has_failed, warn

    def __call__(self, function: Function) -> Function:
        @cache
        def compiled() -> Callable[..., Any]:
            torch._dynamo.config.recompile_limit = max(64, torch._dynamo.config.recompile_limit)
            return torch.compile(function, dynamic=False)

        def call(*arguments: Any) -> Any:
            if self.is_on:
                for each in arguments if self._has_varying_rows else ():
                    if isinstance(each, Tensor) and each.ndim > 1:
                        torch._dynamo.maybe_mark_dynamic(each, 0)
                try:
                    return compiled()(*arguments)
                except Exception as error:  # A missing C compiler or Triton shows as almost anything.
                    if is_out_of_memory(error):
                        raise
                    self.is_on, self._has_failed = False, True
                    self._warn(f"Compiling failed ({describe(error)}). The run goes on without, more slowly.")
            return function(*arguments)

        return cast(Function, call)


def relative_error(fast: Tensor, plain: Tensor) -> float:
    return float(((fast.float() - plain.float()).norm() / plain.float().norm()).nan_to_num(torch.inf))


def cached_attention(device: str | torch.device, dtype: torch.dtype) -> Attend:
    return attend_flash if _has_flash(device, dtype) else attend_padded


def attend_padded(queries: Tensor, keys: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """Reads the whole cache, however little of it is filled. A key head's queries stand in for a sequence."""
    filled = (torch.arange(keys.shape[1], device=queries.device) < lengths[:, None])[:, None, None]
    grouped = queries.unflatten(1, (keys.shape[2], -1))
    attended = scaled_dot_product_attention(grouped, keys.transpose(1, 2), values.transpose(1, 2), filled)
    return attended.flatten(1)


def attend_flash(queries: Tensor, keys: Tensor, values: Tensor, lengths: Tensor) -> Tensor:
    """Reads only what is filled. The public `varlen_attn` may pick cuDNN, and is not in torch 2.11."""
    slots, positions = keys.shape[:2]
    starts = torch.arange(slots + 1, device=queries.device, dtype=torch.int32)
    attended, *_ = torch.ops.aten._flash_attention_forward(
        queries, keys.flatten(0, 1), values.flatten(0, 1), starts, starts * positions, 1, positions,
        0.0, False, False, seqused_k=lengths.int(),
    )  # fmt: skip
    return attended.flatten(1)


def packed_attention(
    lengths: Sequence[int], window: int | None, device: str | torch.device, dtype: torch.dtype
) -> AttendPacked:
    """Causal, within each sequence. A token sees the last `window` tokens, itself among them, or all."""
    if not _has_flash(device, dtype):
        return partial(attend_each, lengths, window)
    return partial(attend_packed_flash, upload(np.cumsum([0, *lengths], dtype=np.int32), device), window)


def attend_each(
    lengths: Sequence[int], window: int | None, queries: Tensor, keys: Tensor, values: Tensor
) -> Tensor:
    def attend(*sequence: Tensor) -> Tensor:
        length, mask = len(sequence[0]), None
        if window and length > window:
            mask = queries.new_ones(length, length, dtype=torch.bool).tril().triu(1 - window)
        q, k, v = (each.transpose(0, 1)[None] for each in sequence)
        attended = scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None, enable_gqa=True)
        return attended[0].transpose(0, 1).flatten(1)

    with varying_shapes():
        return torch.cat(list(map(attend, *(each.split(list(lengths)) for each in (queries, keys, values)))))


def attend_packed_flash(
    starts: Tensor, window: int | None, queries: Tensor, keys: Tensor, values: Tensor
) -> Tensor:
    # The longest sequence picks the kernel. A bound that is the same for any neighbours stands in for it.
    longest = len(queries)
    attended, *_ = torch.ops.aten._flash_attention_forward(
        queries, keys, values, starts, starts, longest, longest, 0.0, not window, False,
        window_size_left=window - 1 if window else -1, window_size_right=0,
    )  # fmt: skip
    return attended.flatten(1)


def bidirectional_attention(
    lengths: Sequence[int], device: str | torch.device, dtype: torch.dtype
) -> AttendPacked:
    """Each token sees the whole of its own sequence."""
    if not _has_flash(device, dtype):
        return partial(attend_each_whole, lengths)
    return partial(attend_whole_flash, upload(np.cumsum([0, *lengths], dtype=np.int32), device), max(lengths))


def attend_equal_lengths(length: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Bidirectional. A key head's queries go as one sequence, so that short ones fill a kernel's tile."""
    grouped = (
        queries.unflatten(1, (keys.shape[1], -1)).unflatten(0, (-1, length)).transpose(1, 2).flatten(2, 3)
    )
    keys, values = (each.unflatten(0, (-1, length)).transpose(1, 2) for each in (keys, values))
    if queries.is_cpu:  # Its kernel takes twice as long in bf16.
        grouped, keys, values = grouped.float(), keys.float(), values.float()
    attended = scaled_dot_product_attention(grouped, keys, values).to(queries.dtype)
    return attended.unflatten(2, (length, -1)).transpose(1, 2).reshape(len(queries), -1)


def attend_each_whole(lengths: Sequence[int], queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    sequences = (each.split(list(lengths)) for each in (queries, keys, values))
    with varying_shapes():
        return torch.cat(list(map(attend_equal_lengths, lengths, *sequences)))


def attend_whole_flash(starts: Tensor, longest: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    attended, *_ = torch.ops.aten._flash_attention_forward(
        queries, keys, values, starts, starts, longest, longest, 0.0, False, False
    )
    return attended.flatten(1)


@contextmanager
def products_as_convolutions() -> Iterator[None]:
    """An fp32 product that stands in for a convolution gets tensor cores, as cuDNN's would."""
    matmul = torch.backends.cuda.matmul
    was_allowed, matmul.allow_tf32 = matmul.allow_tf32, torch.backends.cudnn.allow_tf32
    try:
        yield
    finally:
        matmul.allow_tf32 = was_allowed


@contextmanager
def varying_shapes() -> Iterator[None]:
    """Keep cuDNN away from convolutions and attention, since it builds a plan for each new shape."""
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            yield
    finally:
        torch.backends.cudnn.enabled = was_enabled


def _capture(step: Callable[[], None], device: str | torch.device) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    # Graphs would share one cuBLAS workspace, which is freed with the first of them to go.
    torch._C._cuda_clearCublasWorkspaces()
    # The second block puts the stream back, which a failed capture does not.
    with (
        torch.cuda.device(device),
        torch.cuda.stream(torch.cuda.current_stream()),
        torch.cuda.graph(graph, capture_error_mode="thread_local"),
    ):
        step()
    return graph.replay


def _has_flash(device: str | torch.device, dtype: torch.dtype) -> bool:
    suits = is_cuda(device) and dtype != torch.float32 and _is_ampere_or_later(device)
    return suits and torch.backends.cuda.is_flash_attention_available()


def _is_ampere_or_later(device: str | torch.device) -> bool:
    return torch.cuda.get_device_capability(device) >= (8, 0)
