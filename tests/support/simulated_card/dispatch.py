"""See every torch call of a thread, decide whether it is the card's, and if so hold it to CUDA's rules."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from tests.support.simulated_card import rules, transfers
from tests.support.simulated_card.device import CUDA, device, is_on_card, require, tensors_in, values_of
from tests.support.simulated_card.kernels import compute

_PROPERTIES = {"device": CUDA, "is_cuda": True, "is_cpu": False, "is_meta": False}
_IN_PLACE_OPERATORS = {f"__i{name}__" for name in "add sub mul truediv floordiv mod pow and or xor".split()}


class CardGenerator(torch.Generator):
    device = CUDA


class CardMode(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        tensors = tensors_in((args, kwargs))
        is_cards = any(map(is_on_card, tensors))
        if name == "__get__" and is_cards and getattr(function.__self__, "__name__", "") in _PROPERTIES:
            return _PROPERTIES[function.__self__.__name__]
        if name == "pin_memory":
            return transfers.pin(args[0].clone())
        if kwargs.pop("pin_memory", False):
            return transfers.pin(function(*args, **kwargs))
        if name in transfers.MOVES and isinstance(args[0], Tensor):
            function, is_cards = transfers.plan_move(name, *args, **kwargs)
            args, kwargs, tensors = args[:1], {}, []
        elif kwargs.get("device") is not None and name != "_parse_to":
            is_cards = isinstance(kwargs["device"], int) or torch.device(kwargs["device"]).type == "cuda"
            kwargs["device"], tensors = device.backing if is_cards else kwargs["device"], []
            if is_cards and name in ("tensor", "as_tensor", "new_tensor") and not is_on_card(args[-1]):
                device.wait(name)
                return device.place(function(*args, **kwargs).clone())
        if (generator := kwargs.get("generator")) is not None:
            require(isinstance(generator, CardGenerator) == is_cards, "Expected a generator of that device")
        if not is_cards:
            return function(*args, **kwargs)
        if name in ("copy_", "__setitem__") and not is_on_card(args[0]):
            return transfers.write_to_host(function, name, args, kwargs)
        rules.check(name, args, kwargs, tensors)
        return _launch(function, name, [*map(values_of, args)] if name in rules.READ_VALUES else args, kwargs)


def _launch(function, name, args, kwargs):
    graph, written = device.capturing, _written(name, args, kwargs)
    for tensor in written if graph else ():
        graph.restore_later(tensor)
    result = compute(function, name, args, kwargs)
    new_tensors = [tensor for tensor in tensors_in(result) if not is_on_card(tensor)]
    device.place(new_tensors)
    if graph and (new_tensors or written):
        graph.record(function, name, args, kwargs, result, new_tensors)
    return result


def _written(name, args, kwargs):
    is_in_place = name.endswith("_") and not name.endswith("__")
    if is_in_place or name == "__setitem__" or name in _IN_PLACE_OPERATORS or kwargs.get("inplace"):
        return tensors_in(args[:1])
    return tensors_in(kwargs.get("out"))
