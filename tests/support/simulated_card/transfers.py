"""Copies between the host and the card. Only those through pinned memory can be non-blocking."""

import torch
from torch import Tensor

from tests.support.simulated_card.device import CUDA, device, is_on_card, require, tensors_in, values_of
from tests.support.simulated_card.rules import WRONG_INDEX

MOVES = "to", "cuda", "cpu", "type_as"
_NOT_YET_ARRIVED = 77


def pin(tensor):
    tensor.untyped_storage().is_page_locked = True
    return tensor


def plan_move(name, tensor, *args, copy=False, **kwargs):
    """One of `MOVES` as a function of the tensor alone, and whether its result is on the card."""
    args = {"cuda": (CUDA,), "cpu": ("cpu",)}.get(name, args)
    if args and isinstance(args[0], Tensor):
        args = CUDA if is_on_card(args[0]) else args[0].device, args[0].dtype
    target, dtype, non_blocking, layout = torch._C._nn._parse_to(*args, **kwargs)
    to_card = is_on_card(tensor) if target is None else target.type == "cuda"
    if to_card == is_on_card(tensor):
        return lambda x: x.to(None if to_card else target, dtype, copy=copy, memory_format=layout), to_card
    if not (non_blocking and _is_pinned(tensor)):
        device.wait("a copy between the card and pageable memory")
    if to_card:
        return lambda x: x.to(device.backing, dtype, copy=True), True
    return lambda x: values_of(x).to(target, dtype, copy=True), False


def write_to_host(function, name, args, kwargs):
    """`copy_` or `__setitem__`. A non-blocking copy leaves rubbish until it is waited for."""
    target, *index, source = args
    if name == "copy_" and kwargs.get("non_blocking") and _is_pinned(target):
        sent = values_of(source).clone()
        device.downloads.append(lambda: target.copy_(sent))
        return target.fill_(torch.nan if target.is_floating_point() else _NOT_YET_ARRIVED)
    require(not any(map(is_on_card, tensors_in(index))), WRONG_INDEX)
    device.wait(name)
    return function(target, *index, values_of(source))


def _is_pinned(tensor):
    return hasattr(tensor.untyped_storage(), "is_page_locked")
