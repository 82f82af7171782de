"""The codec's decoder: from codes to latents by a transformer, and from latents to audio by the vocoder.

It decodes a take as the continuation of its slice. Its transformer needs the slice's frames, but the vocoder,
which is nearly all of the work, needs only the last few.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding

from besttake.engines.layers.dac import delayed
from besttake.engines.layers.ops import causal_attention, linear
from besttake.engines.layers.packing import Block
from besttake.engines.layers.transformer import Kernels, Transformer
from besttake.engines.layers.vocoder_queue import Segment
from besttake.engines.qwen3_tts.config import FRAME_SAMPLES, DecoderConfig
from besttake.engines.qwen3_tts.prompts import Codes
from besttake.engines.qwen3_tts.vocoder import Vocoder, load_convolution
from besttake.models import cuda
from besttake.models.checkpoint import Checkpoint

PRE_TAPS = 3
# The makers decode in segments, each of which starts afresh a little before the last one's end.
SEGMENT_FRAMES, OVERLAP_FRAMES = 300, 25


class Codec:
    def __init__(self, checkpoint: Checkpoint, config: DecoderConfig) -> None:
        self.config, latent, hidden = config, config.latent_dim, config.hidden_size
        width, inner, size = config.codebook_dim, config.codebook_dim // 2, config.codebook_size
        codebooks, projections = [], []
        for name, count in (("rvq_first", 1), ("rvq_rest", config.num_quantizers - 1)):
            quantiser = checkpoint / "quantizer" / name
            quantiser.take("input_proj.weight", inner, width, 1)  # Only training has a use for it.
            projections.append(quantiser.take("output_proj.weight", width, inner, 1)[..., 0])
            books = (quantiser / "vq.layers" / index / "_codebook" for index in range(count))
            codebooks += [book.codebook("embedding_sum", size, inner) for book in books]
        self._codebooks, self._projection = torch.cat(codebooks), torch.cat(projections, 1)
        self.device, self.dtype = self._codebooks.device, self._codebooks.dtype
        self._offsets = size * torch.arange(config.num_quantizers, device=self.device)
        self._convolution = load_convolution(checkpoint / "pre_conv", latent, width, PRE_TAPS)
        self._input = checkpoint.affine("pre_transformer.input_proj", hidden, latent)
        self._transformer = Transformer(checkpoint / "pre_transformer", config)
        self._output = checkpoint.affine("pre_transformer.output_proj", latent, hidden)
        self.vocoder = Vocoder(checkpoint, config)

    def latents(self, sequences: Sequence[Codes], block: Block) -> Tensor:
        attend = causal_attention(block.sequences, self.config.sliding_window, self._codebooks)
        return self._latents(sequences, block, attend)

    def attention_error(self) -> float:
        frames = 2 * self.config.sliding_window
        config, block = self.config, Block([frames], frames, self.device)
        codes = np.random.default_rng(0).integers(config.codebook_size, size=(frames, config.num_quantizers))
        sequences, attend = (
            [codes.astype(np.int16)],
            partial(cuda.attend_each, [frames], config.sliding_window),
        )
        return cuda.relative_error(self.latents(sequences, block), self._latents(sequences, block, attend))

    def _latents(self, sequences: Sequence[Codes], block: Block, attend: cuda.AttendPacked) -> Tensor:
        positions = block.positions()
        entries = embedding(block.pack(sequences) + self._offsets, self._codebooks)
        x = linear(torch.cat([entries[:, 0], entries[:, 1:].sum(1)], 1), self._projection)
        # A tap that reaches back past a sequence's start reads zeros, not the sequence before.
        taps = [
            each * (positions >= PRE_TAPS - 1 - tap)[:, None] for tap, each in enumerate(delayed(x, PRE_TAPS))
        ]
        x = linear(torch.cat(taps, 1), self._convolution.weight.flatten(1), self._convolution.bias)
        x = self._transformer.forward(linear(x, *self._input), positions, attend, Kernels())
        return linear(x, *self._output)


def segments(slice_codes: Codes, codes: Codes) -> list[Segment]:
    whole = np.concatenate([slice_codes, codes])
    # The makers find the slice's end in floating point, which may leave the take one sample of it.
    first, spare = divmod(int(len(slice_codes) / len(whole) * (len(whole) * FRAME_SAMPLES)), FRAME_SAMPLES)
    found: list[Segment] = []
    for start in range(first // SEGMENT_FRAMES * SEGMENT_FRAMES, len(whole), SEGMENT_FRAMES):
        overlap_from = max(0, start - OVERLAP_FRAMES)
        frames = whole[overlap_from : start + SEGMENT_FRAMES]
        found.append(Segment(frames, max(start, first) - overlap_from, 0 if found else spare))
    return found
