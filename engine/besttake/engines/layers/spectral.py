"""A convolution of seven taps in the frequency domain, which needs a third of the products.

Each tile of 16 inputs gives 10 outputs, by overlap-save. A complex product takes three real ones, so a tile's
spectrum is 23 real points, and each point has its own matrix of weights.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from besttake.models.checkpoint import Affine

TILE, TAPS = 16, 7
OUTPUTS = TILE - TAPS + 1


def _transforms() -> list[Tensor]:
    """To the points from a tile, to them from the taps, and from their products to the outputs."""
    dft = np.fft.rfft(np.eye(TILE), axis=0)
    of_tile, of_taps = (
        np.concatenate([rows.real, rows.imag[1:-1], (rows.real + rows.imag)[1:-1]])
        for rows in (dft, dft[:, :TAPS].conj())
    )
    # Output m is the sum over the taps k of input m + k. That fixes the way back.
    wanted = np.array([np.eye(TILE, TAPS, -output).ravel() for output in range(OUTPUTS)])
    products = (of_tile[:, :, None] * of_taps[:, None]).reshape(len(of_tile), -1)
    return [
        torch.tensor(matrix, dtype=torch.float32)
        for matrix in (of_tile, of_taps, wanted @ np.linalg.pinv(products))
    ]


_OF_TILE, _OF_TAPS, _TO_OUTPUTS = _transforms()


class Spectral(NamedTuple):
    weights: Tensor
    """[points, inputs, outputs]"""
    bias: Tensor


def as_spectral(layer: Affine) -> Spectral:
    """From [outputs, taps, inputs]."""
    weights = torch.einsum("pk,oki->pio", _OF_TAPS, layer.weight.float())
    return Spectral(weights.to(layer.weight.dtype).contiguous(), layer.bias)


def convolve_spectral(x: Tensor, layer: Spectral, dilation: int, is_causal: bool) -> Tensor:
    span, (points, inputs, outputs) = (TAPS - 1) * dilation, layer.weights.shape
    ahead = 0 if is_causal else span // 2
    folded = pad(x, (0, 0, span - ahead, ahead + -len(x) % (OUTPUTS * dilation))).view(-1, dilation * inputs)
    spectra = _OF_TILE.to(x.dtype) @ folded.unfold(0, TILE, OUTPUTS).permute(2, 0, 1).reshape(TILE, -1)
    y = _TO_OUTPUTS.to(x.dtype) @ (spectra.view(points, -1, inputs) @ layer.weights).flatten(1)
    return (
        y.view(OUTPUTS, -1, dilation * outputs)
        .transpose(0, 1)
        .reshape(-1, outputs)[: len(x)]
        .add_(layer.bias)
    )
