"""The least that a model's weights can take of a card's memory, from the headers of its files."""

import math
from collections import Counter
from contextlib import suppress

from safetensors import SafetensorError, safe_open

from besttake.models.devices import lacking_bf16
from besttake.models.weights import Model


def least_card_bytes(model: Model, device: str) -> int:
    """Every number is taken to be in half precision, unless it is bf16 and the card has to run it in fp32.

    A pickle counts as nothing, since most of one may be an optimiser's state.
    """
    numbers: Counter[str] = Counter()
    for path in (weights.folder / name for weights in model.weights for name in weights.files):
        if path.suffix == ".safetensors":
            with suppress(SafetensorError), safe_open(path, "np") as file:  # Its loader reports any damage.
                for tensor in map(file.get_slice, file.keys()):
                    numbers[tensor.get_dtype()] += math.prod(tensor.get_shape())
    widened = numbers["BF16"] if numbers["BF16"] and lacking_bf16([device]) else 0
    return 2 * (numbers.total() + widened)
