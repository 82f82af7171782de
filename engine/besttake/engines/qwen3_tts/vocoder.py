"""The codec's convolutions, from a latent vector a frame to 1,920 samples. All are causal.

Tensors are [time, channels], and a convolution's weight is [outputs, taps, inputs]. cuDNN is very slow at
dilated or transposed convolutions over such long rows, so both are turned into plain ones.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import conv2d, gelu, layer_norm, linear, pad

from besttake.engines.qwen3_tts.checkpoint import Affine, Checkpoint
from besttake.engines.qwen3_tts.config import DecoderConfig

TAPS = 7
DILATIONS = (1, 3, 9)


class Snake(NamedTuple):
    frequency: Tensor
    gain: Tensor


class ConvNext(NamedTuple):
    upsample: Affine
    depthwise: Affine
    norm: Affine
    widen: Affine
    narrow: Affine
    gamma: Tensor


class ResidualUnit(NamedTuple):
    first_snake: Snake
    dilated: Affine
    second_snake: Snake
    pointwise: Affine


class DecoderBlock(NamedTuple):
    snake: Snake
    upsample: Affine
    units: list[ResidualUnit]


class Vocoder:
    def __init__(self, checkpoint: Checkpoint, config: DecoderConfig) -> None:
        width, layers = config.decoder_dim, checkpoint / "decoder"
        self._blocks = [
            _load_convnext(checkpoint / "upsample" / index, config.latent_dim, stride)
            for index, stride in enumerate(config.upsampling_ratios)
        ]
        self._first, self._levels = load_convolution(layers / 0, width, config.latent_dim, TAPS), []
        for index, stride in enumerate(config.upsample_rates, 1):
            self._levels.append(_load_decoder_block(layers / index / "block", width, stride))
            width //= 2
        self._last_snake = _load_snake(layers / (len(self._levels) + 1), width)
        self._last = load_convolution(layers / (len(self._levels) + 2), 1, width, TAPS)
        self.receptive_field = _receptive_field(config)
        """How many earlier frames a frame's audio depends on."""

    def forward(self, x: Tensor, is_present: Tensor) -> Tensor:
        """[frames, latent] to samples. Where a frame is not present, every layer sees zeros."""

        def masked(x: Tensor) -> Tensor:
            return (x.unflatten(0, (len(is_present), -1)) * is_present[:, None, None]).flatten(0, 1)

        for block in self._blocks:
            x = _upsample(x, block.upsample)
            weights = block.depthwise.weight[:, 0].T
            y = (torch.stack(delayed(masked(x), TAPS)) * weights[:, None]).sum(0) + block.depthwise.bias
            y = layer_norm(y, y.shape[1:], *block.norm, 1e-6)
            x = x + block.gamma * linear(gelu(linear(y, *block.widen)), *block.narrow)
        x = _convolve(masked(x), self._first, 1)
        for level in self._levels:
            x = _upsample(masked(_snake(x, level.snake)), level.upsample)
            for unit, dilation in zip(level.units, DILATIONS, strict=True):
                y = _convolve(masked(_snake(x, unit.first_snake)), unit.dilated, dilation)
                x = x + linear(_snake(y, unit.second_snake), unit.pointwise.weight[:, 0], unit.pointwise.bias)
        # With one output channel, a product for each tap is far cheaper. Tensor cores want eight, not seven.
        by_tap = linear(masked(_snake(x, self._last_snake)), pad(self._last.weight[0], (0, 0, 0, 1))).float()
        terms = [each[:, tap] for tap, each in enumerate(delayed(by_tap, TAPS))]
        return sum(terms, self._last.bias).clamp(-1, 1)


def delayed(x: Tensor, taps: int) -> list[Tensor]:
    """What each tap of a causal convolution reads, the earliest first."""
    padded = pad(x, (0, 0, taps - 1, 0))
    return [padded[tap : tap + len(x)] for tap in range(taps)]


def load_convolution(layer: Checkpoint, outputs: int, inputs: int, taps: int) -> Affine:
    weight, bias = layer.affine("conv", outputs, inputs, taps)
    return Affine(weight.transpose(1, 2).contiguous(), bias)


def _snake(x: Tensor, snake: Snake) -> Tensor:
    return torch.addcmul(x, (x * snake.frequency).sin_().square_(), snake.gain)


def _convolve(x: Tensor, layer: Affine, dilation: int) -> Tensor:
    """Time is folded into rows as wide as the dilation, which leaves a plain channels-last convolution."""
    folded = pad(x, (0, 0, (TAPS - 1) * dilation, -len(x) % dilation)).unflatten(0, (-1, dilation))
    y = conv2d(folded[None].permute(0, 3, 1, 2), layer.weight[:, :, None].permute(0, 3, 1, 2), layer.bias)
    return y.permute(0, 2, 3, 1).flatten(0, 2)[: len(x)]


def _upsample(x: Tensor, layer: Affine) -> Tensor:
    """A transposed convolution is a plain one that makes a whole stride of outputs at once."""
    stride, channels, taps, _ = layer.weight.shape
    y = linear(torch.cat(delayed(x, taps), 1), layer.weight.view(stride * channels, -1), layer.bias)
    return y.view(-1, channels)


def _receptive_field(config: DecoderConfig) -> int:
    frames, rate = 0.0, 1
    for stride in config.upsampling_ratios:
        rate *= stride
        frames += (TAPS - 1) / rate
    frames += (TAPS - 1) / rate
    for stride in config.upsample_rates:
        frames += 1 / rate + (TAPS - 1) * sum(DILATIONS) / (rate * stride)
        rate *= stride
    return math.ceil(frames + (TAPS - 1) / rate)


def _load_upsample(layer: Checkpoint, outputs: int, inputs: int, taps: int, stride: int) -> Affine:
    by_lag = layer.take("conv.weight", inputs, outputs, taps * stride).unflatten(2, (taps, stride))
    weight = by_lag.flip(2).permute(3, 1, 2, 0).contiguous()
    return Affine(weight, layer.take("conv.bias", outputs).repeat(stride))


def _load_snake(layer: Checkpoint, width: int) -> Snake:
    alpha, beta = (layer.to(torch.float32).take(name, width).exp() for name in ("alpha", "beta"))
    return Snake(alpha.to(layer.dtype), (1 / (beta + 1e-9)).to(layer.dtype))


def _load_convnext(pair: Checkpoint, width: int, stride: int) -> ConvNext:
    block = pair / 1
    return ConvNext(
        _load_upsample(pair / 0, width, width, 1, stride),
        block.affine("dwconv.conv", width, 1, TAPS),
        block.affine("norm", width),
        block.affine("pwconv1", 4 * width, width),
        block.affine("pwconv2", width, 4 * width),
        block.take("gamma", width),
    )


def _load_decoder_block(block: Checkpoint, inputs: int, stride: int) -> DecoderBlock:
    width = inputs // 2
    units = [
        ResidualUnit(
            _load_snake(block / index / "act1", width),
            load_convolution(block / index / "conv1", width, width, TAPS),
            _load_snake(block / index / "act2", width),
            load_convolution(block / index / "conv2", width, width, 1),
        )
        for index in range(2, 2 + len(DILATIONS))
    ]
    return DecoderBlock(
        _load_snake(block / 0, inputs), _load_upsample(block / 1, width, inputs, 2, stride), units
    )
