"""A decoder in the manner of the Descript Audio Codec: snakes, upsampling and dilated residual units.

Tensors are [time, channels], and a convolution's weight is [outputs, taps, inputs], with one input if it is
depthwise. cuDNN is very slow at dilated or transposed convolutions over such long rows, so both are turned
into plain ones.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import conv2d, pad

from besttake.engines.layers.ops import has_cpu_kernels, linear, masked, packed, snake
from besttake.engines.layers.packing import round_up
from besttake.engines.layers.spectral import TAPS, Spectral, as_spectral, convolve_spectral
from besttake.models.checkpoint import Affine

DILATIONS = (1, 3, 9)
SPECTRAL_INPUTS = 192
"""With fewer, the transforms would cost more than they save."""
PIECE_UNIT_SAMPLES = 15_360
"""A piece has one to four of these. With more, its activations would outgrow a CPU's cache, and oneDNN
generates code for each new length."""


class Snake(NamedTuple):
    frequency: Tensor
    gain: Tensor


class Upsample(NamedTuple):
    """A transposed convolution, as a product that makes a whole stride of outputs from a few inputs."""

    product: Affine
    stride: int


class ResidualUnit(NamedTuple):
    first_snake: Snake
    dilated: Affine | Spectral
    second_snake: Snake
    pointwise: Affine


class DecoderBlock(NamedTuple):
    snake: Snake
    upsample: Upsample
    units: list[ResidualUnit]
    modulation: Affine | None = None
    """A scale and a shift for each channel of its input."""


@dataclass(frozen=True)
class DacDecoder:
    first: Sequence[Affine]
    blocks: Sequence[DecoderBlock]
    last_snake: Snake
    last: Affine
    is_causal: bool

    def forward(self, x: Tensor, is_present: Tensor, wanted: range | None = None) -> Tensor:
        """To samples. In a frame that is not present, every layer sees zeros.

        Given `wanted`, it makes only those frames. The blocks after the first need little of their
        context, and so can work on a few frames at a time.
        """
        x = masked(x, is_present)
        for layer in self.first:
            x = convolve(x, layer, 1, self.is_causal)
        x = self._block(x, self.blocks[0], is_present)
        return self._later_blocks(x, is_present) if wanted is None else self._in_pieces(x, is_present, wanted)

    @property
    def reach(self) -> float:
        """How many rows of its input a sample depends on: before it or, if not causal, on either side."""
        return (TAPS - 1) / (1 if self.is_causal else 2) + self._reach(self.blocks)

    @property
    def row_samples(self) -> int:
        return math.prod(block.upsample.stride for block in self.blocks)

    def _block(self, x: Tensor, block: DecoderBlock, is_present: Tensor) -> Tensor:
        if block.modulation:
            x = torch.addcmul(block.modulation.bias, x, block.modulation.weight)
        x = upsample(snake(x, *block.snake, is_present), block.upsample, self.is_causal)
        return residual_units(x, block.units, is_present, self.is_causal)

    def _in_pieces(self, x: Tensor, is_present: Tensor, wanted: range) -> Tensor:
        """The later blocks, on a few of the wanted frames at a time, and on those around them."""
        rows = len(x) // len(is_present)
        before = math.ceil(self._reach(self.blocks[1:]) / rows)
        after = 0 if self.is_causal else before
        frame_samples = rows * math.prod(block.upsample.stride for block in self.blocks[1:])
        unit, pieces = max(PIECE_UNIT_SAMPLES // frame_samples, 4 * before), []
        x, is_present = pad(x, (0, 0, 0, unit * rows)), pad(is_present, (0, unit))
        for start in wanted[:: (step := 4 * unit - before - after)]:
            stop, first = min(start + step, wanted.stop), max(0, start - before)
            last = first + round_up(stop + after - first, unit)
            piece = self._later_blocks(x[first * rows : last * rows], is_present[first:last])
            pieces.append(piece[(start - first) * frame_samples : (stop - first) * frame_samples])
        return torch.cat(pieces)

    def _later_blocks(self, x: Tensor, is_present: Tensor) -> Tensor:
        for block in self.blocks[1:]:
            x = self._block(x, block, is_present)
        # With one output channel, a product for each tap is far cheaper. Tensor cores want eight, not seven.
        by_tap = linear(
            snake(x, *self.last_snake, is_present), pad(self.last.weight[0], (0, 0, 0, 1))
        ).float()
        terms = [rows[:, tap] for tap, rows in enumerate(delayed(by_tap, TAPS, self.is_causal))]
        return sum(terms, self.last.bias)

    def _reach(self, blocks: Sequence[DecoderBlock]) -> float:
        """The reach of these blocks and the last convolution, in rows of the first one's input."""
        taps, rows, rate = (TAPS - 1) / (1 if self.is_causal else 2), 0.0, 1
        for block in blocks:
            stride = block.upsample.stride
            rows += 1 / rate + taps * sum(DILATIONS) / (rate * stride)
            rate *= stride
        return rows + taps / rate


def delayed(x: Tensor, taps: int, is_causal: bool = True) -> list[Tensor]:
    """What each tap of a convolution reads, the earliest first."""
    ahead = 0 if is_causal else taps // 2
    padded = pad(x, (0, 0, taps - 1 - ahead, ahead))
    return [padded[tap : tap + len(x)] for tap in range(taps)]


def residual_units(
    x: Tensor, units: Sequence[ResidualUnit], is_present: Tensor | None, is_causal: bool
) -> Tensor:
    for unit, dilation in zip(units, DILATIONS, strict=True):
        y = convolve(snake(x, *unit.first_snake, is_present), unit.dilated, dilation, is_causal)
        x = linear(snake(y, *unit.second_snake), *unit.pointwise, residual=x)
    return x


def convolve(x: Tensor, layer: Affine | Spectral, dilation: int = 1, is_causal: bool = True) -> Tensor:
    """On a card, time is folded into rows as wide as the dilation, which leaves a plain convolution."""
    if isinstance(layer, Spectral):
        return convolve_spectral(x, layer, dilation, is_causal)
    _, taps, inputs = layer.weight.shape
    if taps == 1:
        return linear(x, layer.weight[:, 0], layer.bias)
    span, groups = (taps - 1) * dilation, x.shape[1] // inputs
    ahead = 0 if is_causal else span // 2
    if has_cpu_kernels(x):
        row, weight = x[None, None].permute(0, 3, 1, 2), layer.weight[:, None].permute(0, 3, 1, 2)
        y = conv2d(row, weight, layer.bias, 1, (0, span - ahead), (1, dilation), groups)
    else:
        folded = pad(x, (0, 0, span - ahead, ahead + -len(x) % dilation)).unflatten(0, (-1, dilation))
        weight = layer.weight[:, :, None].permute(0, 3, 1, 2)
        y = conv2d(folded[None].permute(0, 3, 1, 2), weight, layer.bias, groups=groups)
    return y.permute(0, 2, 3, 1).flatten(0, 2)[: len(x)]


def upsample(x: Tensor, layer: Upsample, is_causal: bool = True) -> Tensor:
    outputs, inputs = layer.product.weight.shape
    start = 0 if is_causal else math.ceil(layer.stride / 2)
    by_tap = delayed(x if is_causal else pad(x, (0, 0, 0, 1)), inputs // x.shape[1])
    y = linear(torch.cat(by_tap, 1), *layer.product)
    return y.view(-1, outputs // layer.stride)[start : start + len(x) * layer.stride]


def as_snake(alpha: Tensor, beta: Tensor) -> Snake:
    return Snake(alpha.flatten(), 1 / (beta.flatten() + 1e-9))


def as_convolution(layer: Affine) -> Affine:
    """From the layout of a `Conv1d`."""
    return Affine(layer.weight.transpose(1, 2).contiguous(), layer.bias)


def as_product(layer: Affine) -> Affine:
    """From a `Linear`, or a convolution of one tap."""
    return Affine(packed(layer.weight.flatten(1)), layer.bias)


def as_residual_unit(first: Snake, dilated: Affine, second: Snake, pointwise: Affine) -> ResidualUnit:
    is_spectral = has_cpu_kernels(dilated.weight) and dilated.weight.shape[2] >= SPECTRAL_INPUTS
    return ResidualUnit(
        first, as_spectral(dilated) if is_spectral else dilated, second, as_product(pointwise)
    )


def as_upsample(layer: Affine, stride: int) -> Upsample:
    """From the layout of a `ConvTranspose1d`, by way of [stride, outputs, taps, inputs]."""
    weight = layer.weight.unflatten(2, (-1, stride)).flip(2).permute(3, 1, 2, 0).contiguous()
    return Upsample(as_product(Affine(weight.flatten(0, 1), layer.bias.repeat(stride))), stride)
