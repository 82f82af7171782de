"""The codec's decoder: from codes to latents by a transformer, and from latents to sound by the vocoder."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import embedding, linear

from besttake.engines.qwen3_tts.checkpoint import Checkpoint
from besttake.engines.qwen3_tts.config import DecoderConfig
from besttake.engines.qwen3_tts.packing import Block
from besttake.engines.qwen3_tts.prompts import Codes
from besttake.engines.qwen3_tts.transformer import Kernels, Transformer
from besttake.engines.qwen3_tts.vocoder import Vocoder, delayed, load_convolution
from besttake.models import cuda

PRE_TAPS = 3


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
        self._transformer = Transformer(checkpoint / "pre_transformer", config, is_codec=True)
        self._output = checkpoint.affine("pre_transformer.output_proj", latent, hidden)
        self.vocoder = Vocoder(checkpoint, config)

    def latents(self, sequences: Sequence[Codes], block: Block, attend: cuda.AttendPacked) -> Tensor:
        """[the block's tokens, latent]"""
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
