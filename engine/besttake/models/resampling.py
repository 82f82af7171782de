"""Resample on a model's device, with the filter that `Audio.at_rate` applies on the host."""

import math
from functools import lru_cache

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

# To either side, in samples at the lower rate. soxr's filter is over after 110.
_REACH = 128
# Rates with little in common, such as 44,101 and 16,000, would need a matrix of gigabytes.
_LONGEST_PERIOD = 1024


def resample(samples: NDArray[np.float32], rate: int, new_rate: int, device: str | torch.device) -> Tensor:
    """A polyphase filter as one matrix product, since a convolution is planned anew for each length."""
    if rate != new_rate and max(rate, new_rate) // math.gcd(rate, new_rate) > _LONGEST_PERIOD:
        samples, rate = soxr.resample(samples, rate, new_rate), new_rate
    wave = torch.from_numpy(np.require(samples, np.float32, ["C", "W"])).to(device)
    if rate == new_rate:
        return wave
    matrix = _filter(rate, new_rate, wave.device)
    block = len(matrix) // 3
    windows = pad(wave, (block, 2 * block)).unfold(0, 3 * block, block)
    return (windows.contiguous() @ matrix).flatten()[: (2 * len(wave) * new_rate + rate) // (2 * rate)]


@lru_cache(maxsize=16)
def _filter(rate: int, new_rate: int, device: torch.device) -> Tensor:
    """From three blocks of input to the middle one's output. Each row is soxr's response to an impulse."""
    common = math.gcd(rate, new_rate)
    periods = math.ceil(_REACH * common / min(rate, new_rate))
    block, new_block = periods * rate // common, periods * new_rate // common
    responses = soxr.resample(np.eye(3 * block, dtype=np.float32), rate, new_rate)
    return torch.tensor(responses[new_block : 2 * new_block].T, device=device)
