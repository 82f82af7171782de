"""Higgs Audio's tokenizer, in fp32. transformers encodes, and the decoder is rearranged for batches."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag
from transformers import HiggsAudioV2TokenizerModel

from besttake.audio.sound import Samples
from besttake.engines.layers import dac
from besttake.engines.layers.packing import Block
from besttake.engines.omnivoice.config import FRAMES_PER_S, RATE
from besttake.errors import ModelError
from besttake.models import cuda
from besttake.models.checkpoint import Affine

Codes = NDArray[np.int16]
"""[frames, codebooks]"""


class HiggsCodec:
    dtype = torch.float32

    def __init__(self, folder: Path, codebooks: int, device: str) -> None:
        model, report = HiggsAudioV2TokenizerModel.from_pretrained(
            folder, dtype=self.dtype, local_files_only=True, output_loading_info=True
        )
        way_out = "Fetch it again, or name another model."
        if report["missing_keys"]:
            raise ModelError(f"{folder}: it lacks the tensor {min(report['missing_keys'])}. {way_out}")
        if (model.config.sample_rate, model.config.frame_rate) != (RATE, FRAMES_PER_S):
            raise ModelError(f"{folder}: not OmniVoice's codec, of 25 frames a second at 24 kHz. {way_out}")
        self.device = torch.device(device)
        self.vocoder = HiggsVocoder(model.acoustic_decoder.to(device))
        # All that lies between a code and the vocoder is linear, so each code has one row to add.
        quantisers = model.quantizer.quantizers[:codebooks]
        rows = torch.cat([each.project_out(each.codebook.embed) for each in quantisers])
        self._table = (rows @ model.fc2.weight.T + model.fc2.bias / codebooks).to(device)
        self._offsets = model.config.codebook_size * torch.arange(codebooks, device=device)
        del model.acoustic_decoder, model.decoder_semantic
        # Its convolutions are too long for Apple's GPUs.
        self._encoder = model.to(device if cuda.is_cuda(device) else "cpu")

    def encode(self, samples: Samples) -> Codes:
        with cuda.varying_shapes():
            codes = self._encoder.encode(cuda.upload(samples, self._encoder.device)[None, None]).audio_codes
        return codes[0].T.short().cpu().numpy()

    def latents(self, sequences: Sequence[Codes], block: Block) -> Tensor:
        return embedding_bag(block.pack(sequences) + self._offsets, self._table, mode="sum")


class HiggsVocoder:
    def __init__(self, decoder: Any) -> None:
        blocks = [
            dac.DecoderBlock(
                _snake(block.snake1),
                dac.as_upsample(_affine(block.conv_t1), block.conv_t1.stride[0]),
                [*map(_residual_unit, (block.res_unit1, block.res_unit2, block.res_unit3))],
            )
            for block in decoder.block
        ]
        first, last = (dac.as_convolution(_affine(each)) for each in (decoder.conv1, decoder.conv2))
        self._decoder = dac.DacDecoder([first], blocks, _snake(decoder.snake1), last, is_causal=False)
        self.latent_width, self.frame_samples = first.weight.shape[2], self._decoder.row_samples
        self.receptive_field = self.lookahead = math.ceil(self._decoder.reach)

    def forward(self, x: Tensor, is_present: Tensor, wanted: range | None = None) -> Tensor:
        return self._decoder.forward(x, is_present, wanted)


def _affine(layer: Any) -> Affine:
    return Affine(layer.weight.detach(), layer.bias.detach())


def _snake(layer: Any) -> dac.Snake:
    return dac.as_snake(layer.alpha.detach(), layer.alpha.detach())


def _residual_unit(unit: Any) -> dac.ResidualUnit:
    dilated, pointwise = (dac.as_convolution(_affine(each)) for each in (unit.conv1, unit.conv2))
    return dac.as_residual_unit(_snake(unit.snake1), dilated, _snake(unit.snake2), pointwise)
