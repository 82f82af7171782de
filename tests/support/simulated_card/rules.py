"""What CUDA refuses and a CPU allows, and which calls make the host wait. Calls go by their names."""

import torch

from tests.support.simulated_card.device import device, is_on_card, require, tensors_in

PRODUCTS = set(
    "linear matmul __matmul__ mm bmm addmm conv1d conv2d conv_transpose1d conv_transpose2d".split()
)
READ_VALUES = set(
    "item tolist __bool__ __int__ __float__ __index__ nonzero unique masked_select equal allclose".split()
)
WRONG_INDEX = "indices should be either on cpu or on the same device as the indexed tensor"
_WANT_ONE_DTYPE = PRODUCTS | {"layer_norm", "group_norm", "scaled_dot_product_attention"}
_COPY_FROM_HOST = {"copy_", "__getitem__", "__setitem__"}
_MAY_MIX_DEVICES = _COPY_FROM_HOST | {"__set__", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}


def check(name, args, kwargs, tensors):
    """For a call that runs on the card."""
    if name in ("numpy", "__array__"):
        raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu() first.")
    on_card = list(filter(is_on_card, tensors))
    if any(tensor.ndim and not is_on_card(tensor) for tensor in tensors):
        require(name in _MAY_MIX_DEVICES, _mixed_devices(name))
        if name in _COPY_FROM_HOST:
            device.wait("a copy from pageable memory")
    if name in ("__getitem__", "__setitem__"):
        _check_indexing(name, *args)
    if name in READ_VALUES or (name == "repeat_interleave" and on_card[1:] and "output_size" not in kwargs):
        device.wait(name)
    if name in _WANT_ONE_DTYPE:
        dtypes = {tensor.dtype for tensor in on_card if tensor.is_floating_point()}
        require(len(dtypes) == 1, f"{name} on CUDA wants one floating type, not {dtypes}")
        require(
            device.card.is_ampere_or_later or torch.bfloat16 not in dtypes, f"{name}: the card has no bf16"
        )


def _check_indexing(name, indexed, index, value=None):
    require(is_on_card(indexed), WRONG_INDEX)
    indices, parts = tensors_in(index), index if isinstance(index, tuple) else [index]
    if indices and name == "__setitem__" and not is_on_card(value):
        require(not getattr(value, "ndim", 0), _mixed_devices(name))
        device.wait("a number put at an index")
    if any(tensor.dtype == torch.bool or not tensor.ndim for tensor in indices):
        device.wait("an index that is a mask, or one number on the card")
    if any(isinstance(part, list) for part in parts):
        device.wait("an index that is a list")


def _mixed_devices(name):
    return f"Expected all tensors to be on the same device, but found cuda:0 and cpu ({name})"
