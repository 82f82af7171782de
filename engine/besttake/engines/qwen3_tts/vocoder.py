"""The codec's convolutions, from a latent vector a frame to 1,920 samples. All are causal."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm

from besttake.engines.layers import dac
from besttake.engines.layers.dac import DILATIONS
from besttake.engines.layers.ops import linear, masked
from besttake.engines.layers.spectral import TAPS
from besttake.engines.qwen3_tts.config import FRAME_SAMPLES, DecoderConfig
from besttake.models.checkpoint import Affine, Checkpoint


class ConvNext(NamedTuple):
    upsample: dac.Upsample
    depthwise: Affine
    norm: Affine
    widen: Affine
    narrow: Affine
    gamma: Tensor


class Vocoder:
    frame_samples, lookahead = FRAME_SAMPLES, 0

    def __init__(self, checkpoint: Checkpoint, config: DecoderConfig) -> None:
        self._blocks = [
            _load_convnext(checkpoint / "upsample" / index, config.latent_dim, stride)
            for index, stride in enumerate(config.upsampling_ratios)
        ]
        self._decoder = _load_decoder(checkpoint / "decoder", config)
        frames, rate = 0.0, 1
        for stride in config.upsampling_ratios:
            rate *= stride
            frames += (TAPS - 1) / rate
        self.receptive_field = math.ceil(frames + self._decoder.reach / rate)
        self.latent_width = config.latent_dim

    def forward(self, x: Tensor, is_present: Tensor, wanted: range | None = None) -> Tensor:
        for block in self._blocks:
            x = dac.upsample(x, block.upsample)
            by_tap = torch.stack(dac.delayed(masked(x, is_present), TAPS))
            y = (by_tap * block.depthwise.weight[:, 0].T[:, None]).sum(0) + block.depthwise.bias
            y = layer_norm(y, y.shape[1:], *block.norm, 1e-6)
            x = x + block.gamma * linear(gelu(linear(y, *block.widen)), *block.narrow)
        return self._decoder.forward(x, is_present, wanted).clamp(-1, 1)


def load_convolution(layer: Checkpoint, outputs: int, inputs: int, taps: int) -> Affine:
    return dac.as_convolution(layer.affine("conv", outputs, inputs, taps))


def _load_upsample(layer: Checkpoint, outputs: int, inputs: int, taps: int, stride: int) -> dac.Upsample:
    weight = layer.take("conv.weight", inputs, outputs, taps * stride)
    return dac.as_upsample(Affine(weight, layer.take("conv.bias", outputs)), stride)


def _load_snake(layer: Checkpoint, width: int) -> dac.Snake:
    exact = dac.as_snake(*(layer.to(torch.float32).take(name, width).exp() for name in ("alpha", "beta")))
    return dac.Snake(*(each.to(layer.dtype) for each in exact))


def _load_convnext(pair: Checkpoint, width: int, stride: int) -> ConvNext:
    block = pair / 1
    return ConvNext(
        _load_upsample(pair / 0, width, width, 1, stride),
        block.affine("dwconv.conv", width, 1, TAPS),
        block.affine("norm", width),
        dac.as_product(block.affine("pwconv1", 4 * width, width)),
        dac.as_product(block.affine("pwconv2", width, 4 * width)),
        block.take("gamma", width),
    )


def _load_decoder(layers: Checkpoint, config: DecoderConfig) -> dac.DacDecoder:
    width, blocks = config.decoder_dim, []
    first = load_convolution(layers / 0, width, config.latent_dim, TAPS)
    for index, stride in enumerate(config.upsample_rates, 1):
        blocks.append(_load_decoder_block(layers / index / "block", width, stride))
        width //= 2
    last_snake = _load_snake(layers / (len(blocks) + 1), width)
    last = load_convolution(layers / (len(blocks) + 2), 1, width, TAPS)
    return dac.DacDecoder([first], blocks, last_snake, last, is_causal=True)


def _load_decoder_block(block: Checkpoint, inputs: int, stride: int) -> dac.DecoderBlock:
    width = inputs // 2
    units = [
        dac.as_residual_unit(
            _load_snake(block / index / "act1", width),
            load_convolution(block / index / "conv1", width, width, TAPS),
            _load_snake(block / index / "act2", width),
            load_convolution(block / index / "conv2", width, width, 1),
        )
        for index in range(2, 2 + len(DILATIONS))
    ]
    return dac.DecoderBlock(
        _load_snake(block / 0, inputs), _load_upsample(block / 1, width, inputs, 2, stride), units
    )
