"""All that is particular to CUDA. Each part has a plain twin, which any other device gets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from besttake.errors import describe, is_out_of_memory
from besttake.models.budget import Warn

Function = TypeVar("Function", bound=Callable[..., Any])
Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
"""From one query a slot, [slots, heads, width], the cache's keys and values, each [slots, positions,
key heads, width], and how many positions of each slot are filled, to [slots, heads * width]."""


def is_cuda(device: str | torch.device) -> bool:
    return torch.device(device).type == "cuda"


def precision(device: str | torch.device, fits_fp16: bool) -> torch.dtype:
    """A model whose activations overflow fp16 gets bf16 or, on a card that lacks it, fp32."""
    if not is_cuda(device):
        return torch.float32
    if fits_fp16:
        return torch.float16
    return torch.bfloat16 if _is_ampere_or_later(device) else torch.float32


def captured(step: Callable[[], None], device: str | torch.device, warn: Warn) -> Callable[[], None]:
    """`step` as one CUDA graph. It is run once first, so its state must be such that this does no harm."""
    if not is_cuda(device):
        return step
    step()  # This compiles, and sets cuBLAS up, neither of which a capture allows.
    try:
        return _capture(step)
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        warn(f"A CUDA graph could not be captured ({describe(error)}). The run goes on without, more slowly.")
        return step


class Compiler:
    """`torch.compile` for one model's functions. After a failure, all of them run as they are written."""

    def __init__(self, is_on: bool, warn: Warn) -> None:
        self.is_on, self._warn = is_on, warn

    def __call__(self, function: Function, dynamic: bool = False) -> Function:
        if not self.is_on:
            return function
        torch._dynamo.config.recompile_limit = max(64, torch._dynamo.config.recompile_limit)
        compiled = torch.compile(function, dynamic=dynamic)

        def call(*arguments: Any) -> Any:
            if self.is_on:
                try:
                    return compiled(*arguments)
                except Exception as error:  # A missing C compiler or Triton shows as almost anything.
                    if is_out_of_memory(error):
                        raise
                    self.is_on = False
                    self._warn(f"Compiling failed ({describe(error)}). The run goes on without, more slowly.")
            return function(*arguments)

        return cast(Function, call)


def cached_attention(device: str | torch.device, dtype: torch.dtype) -> Attend:
    has_flash = is_cuda(device) and dtype != torch.float32 and _is_ampere_or_later(device)
    return attend_flash if has_flash and torch.backends.cuda.is_flash_attention_available() else attend_padded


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


@contextmanager
def varying_shapes() -> Iterator[None]:
    """Keep cuDNN away from convolutions and attention, since it builds a plan for each new shape."""
    was_enabled, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
            yield
    finally:
        torch.backends.cudnn.enabled = was_enabled


def _capture(step: Callable[[], None]) -> Callable[[], None]:
    graph = torch.cuda.CUDAGraph()
    # The outer block puts the stream back, which a failed capture does not.
    with (
        torch.cuda.stream(torch.cuda.current_stream()),
        torch.cuda.graph(graph, capture_error_mode="thread_local"),
    ):
        step()
    return graph.replay


def _is_ampere_or_later(device: str | torch.device) -> bool:
    return torch.cuda.get_device_capability(device) >= (8, 0)
