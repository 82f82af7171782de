"""The causal VAE, from audio at 16 kHz to patches, and from patches to audio at 48 kHz. It runs in fp32."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from besttake.engines.layers import dac
from besttake.engines.layers.dac import DILATIONS
from besttake.engines.layers.ops import snake
from besttake.engines.layers.packing import Block
from besttake.engines.layers.spectral import TAPS
from besttake.engines.voxcpm.config import VaeConfig
from besttake.models.checkpoint import Affine, Checkpoint

Patches = NDArray[np.float32]
"""[patches, patch size × latent]"""


class EncoderBlock(NamedTuple):
    units: list[dac.ResidualUnit]
    snake: dac.Snake
    downsample: Affine
    """A strided convolution, as a plain one of two taps over whole strides."""


class VaeEncoder:
    def __init__(self, checkpoint: Checkpoint, config: VaeConfig, patch_size: int) -> None:
        width, layers = config.encoder_dim, checkpoint / "block"
        self._first, self._blocks = _load_convolution(layers / 0, width, 1, TAPS), []
        for index, stride in enumerate(config.encoder_rates, 1):
            block = layers / index / "block"
            weight, bias = _load_convolution(block / 4, 2 * width, width, 2 * stride)
            downsample = Affine(weight.view(2 * width, 2, -1), bias)
            self._blocks.append(
                EncoderBlock(_load_units(block, 0, width), _load_snake(block / 3, width), downsample)
            )
            width *= 2
        self._mean = _load_convolution(checkpoint / "fc_mu", config.latent_dim, width, 3)
        self.device = self._mean.weight.device
        self.rate, self.patch_samples = config.sample_rate, patch_size * math.prod(config.encoder_rates)

    def encode(self, samples: Tensor) -> Tensor:
        """From a whole number of patches' samples."""
        x = dac.convolve(samples[:, None], self._first)
        for block in self._blocks:
            x = snake(dac.residual_units(x, block.units, None, is_causal=True), *block.snake)
            x = dac.convolve(x.reshape(-1, block.downsample.weight.shape[2]), block.downsample)
        return dac.convolve(x, self._mean).reshape(len(samples) // self.patch_samples, -1)


class VaeDecoder:
    """Both a codec and its vocoder, since a take's frames are its latents."""

    dtype, lookahead = torch.float32, 0

    def __init__(self, checkpoint: Checkpoint, config: VaeConfig, patch_size: int) -> None:
        latent, width, layers = config.latent_dim, config.decoder_dim, checkpoint / "model"
        first = [
            _load_convolution(layers / 0, latent, 1, TAPS),
            _load_convolution(layers / 1, width, latent, 1),
        ]
        blocks = []
        for index, stride in enumerate(config.decoder_rates, 2):
            modulation = _load_modulation(checkpoint / "sr_cond_model" / index, config, width)
            blocks.append(_load_decoder_block(layers / index / "block", width, stride, modulation))
            width //= 2
        last_snake = _load_snake(layers / (len(blocks) + 2), width)
        last = _load_convolution(layers / (len(blocks) + 3), 1, width, TAPS)
        self._decoder, self._latent = dac.DacDecoder(first, blocks, last_snake, last, is_causal=True), latent
        self.device, self.latent_width = last.weight.device, patch_size * latent
        self.frame_samples = patch_size * self._decoder.row_samples
        self.receptive_field = math.ceil(self._decoder.reach / patch_size)

    @property
    def vocoder(self) -> "VaeDecoder":
        return self

    def latents(self, sequences: Sequence[Patches], block: Block) -> Tensor:
        return block.pack(sequences)

    def forward(self, x: Tensor, is_present: Tensor, wanted: range | None = None) -> Tensor:
        return self._decoder.forward(x.view(-1, self._latent), is_present, wanted).tanh()


def _normalised_weight(layer: Checkpoint, *shape: int) -> Tensor:
    direction = layer.take("weight_v", *shape)
    return direction * layer.take("weight_g", shape[0], 1, 1) / direction.norm(dim=(1, 2), keepdim=True)


def _load_convolution(layer: Checkpoint, outputs: int, inputs: int, taps: int) -> Affine:
    weight = _normalised_weight(layer, outputs, inputs, taps)
    return dac.as_convolution(Affine(weight, layer.take("bias", outputs)))


def _load_snake(layer: Checkpoint, width: int) -> dac.Snake:
    alpha = layer.take("alpha", 1, width, 1)
    return dac.as_snake(alpha, alpha)


def _load_units(block: Checkpoint, first: int, width: int) -> list[dac.ResidualUnit]:
    return [
        dac.as_residual_unit(
            _load_snake(unit / 0, width),
            _load_convolution(unit / 1, width, 1, TAPS),
            _load_snake(unit / 2, width),
            _load_convolution(unit / 3, width, width, 1),
        )
        for unit in (block / (first + index) / "block" for index in range(len(DILATIONS)))
    ]


def _load_modulation(layer: Checkpoint, config: VaeConfig, width: int) -> Affine:
    """It has a row for each band of sample rates."""
    rows, row = (
        len(config.sr_bin_boundaries) + 1,
        bisect_left(config.sr_bin_boundaries, config.out_sample_rate),
    )
    return Affine(*(layer.take(f"{name}_embed.weight", rows, width)[row] for name in ("scale", "bias")))


def _load_decoder_block(block: Checkpoint, inputs: int, stride: int, modulation: Affine) -> dac.DecoderBlock:
    width = inputs // 2
    transposed = Affine(_normalised_weight(block / 1, inputs, width, 2 * stride), block.take("1.bias", width))
    units = _load_units(block, 2, width)
    return dac.DecoderBlock(
        _load_snake(block / 0, inputs), dac.as_upsample(transposed, stride), units, modulation
    )
