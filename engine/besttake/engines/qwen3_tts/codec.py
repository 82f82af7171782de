"""The codec's decoder: from codes to latents by a transformer, and from latents to audio by the vocoder.

It decodes a take as the continuation of its slice. Its transformer needs the slice's frames, but the vocoder,
which is nearly all of the work, needs only the last few. So `CodecQueue` lays the takes' latents end to end,
each behind those few frames, and puts them through the vocoder in windows of one size.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding, linear, pad

from besttake.audio.sound import Samples
from besttake.engines.qwen3_tts.checkpoint import Checkpoint
from besttake.engines.qwen3_tts.config import FRAME_SAMPLES, DecoderConfig
from besttake.engines.qwen3_tts.packing import Block, count_fitting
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


# The makers decode in segments, each of which starts afresh a little before the last one's end.
SEGMENT_FRAMES, OVERLAP_FRAMES = 300, 25
BLOCK_WINDOWS = 8
"""A block of the transformer has as many tokens as this many windows have frames."""
MOST_WAITS = 4
"""For so many calls, a window waits to be filled."""


@dataclass(frozen=True)
class Segment:
    codes: Codes
    context: int
    """How many of its first frames are only context, and not output."""


class CodecQueue:
    """Decodes many takes, first in and first out."""

    def __init__(self, codec: Codec, window: int, compiler: cuda.Compiler) -> None:
        self._codec, self.window, self._receptive_field = codec, window, codec.vocoder.receptive_field
        self.vocode = compiler(codec.vocoder.forward)
        self._takes: deque[tuple[str, int, int]] = deque()
        """Each one's key, its frames, and how many samples at their start are not its own."""
        self._segments: deque[Segment] = deque()
        # These three are of one length. Their first `receptive_field` frames have been vocoded already.
        self._latents = torch.zeros(
            self._receptive_field, codec.config.latent_dim, dtype=codec.dtype, device=codec.device
        )
        self._is_present, self._is_output = np.zeros((2, self._receptive_field), bool)
        self._windows: deque[tuple[cuda.Download, NDArray[np.bool_]]] = deque()
        self._audio: deque[Samples] = deque()
        self._waited = 0

    def add(self, key: str, slice_codes: Codes, codes: Codes) -> None:
        whole = np.concatenate([slice_codes, codes])
        # The makers find the slice's end in floating point, which may leave the take one sample of it.
        first, spare = divmod(
            int(len(slice_codes) / len(whole) * (len(whole) * FRAME_SAMPLES)), FRAME_SAMPLES
        )
        self._takes.append((key, len(whole) - first, spare))
        self._segments.extend(_segments(whole, first))

    def run(self, frames: int, may_wait: bool) -> dict[str, Samples]:
        """Queue about so many frames on the device, and return the takes that earlier calls completed."""
        earlier, stride = len(self._windows), self.window - self._receptive_field
        for _ in range(0, frames, stride):
            while self._segments and len(self._latents) < self.window:
                self._transform_block()
            if len(self._latents) == self._receptive_field:
                break
            if len(self._latents) < self.window and may_wait and self._waited < MOST_WAITS:
                self._waited += 1
                break
            self._vocode_window()
        return self._collect(earlier)

    def _transform_block(self) -> None:
        codec, tokens = self._codec, BLOCK_WINDOWS * self.window
        fitting = count_fitting((len(each.codes) for each in self._segments), tokens)
        segments = [self._segments.popleft() for _ in range(fitting)]
        block = Block([len(each.codes) for each in segments], tokens, codec.device)
        attend = cuda.packed_attention(
            block.sequences, codec.config.sliding_window, codec.device, codec.dtype
        )
        latents, rows = codec.latents([each.codes for each in segments], block, attend), []
        for segment, start in zip(segments, block.starts, strict=True):
            frames = np.arange(segment.context - self._receptive_field, len(segment.codes))
            rows.append(start + frames.clip(0))
            self._is_present = np.append(self._is_present, frames >= 0)
            self._is_output = np.append(self._is_output, frames >= segment.context)
        self._latents = torch.cat([self._latents, latents[cuda.upload(np.concatenate(rows), codec.device)]])

    def _vocode_window(self) -> None:
        device, frames = self._codec.device, min(self.window, len(self._latents))
        padding = self.window - frames if cuda.wants_fixed_shapes(device) else 0
        is_present = cuda.upload(np.pad(self._is_present[:frames], (0, padding)), device)
        audio = self.vocode(pad(self._latents[:frames], (0, 0, 0, padding)), is_present)
        new = audio.view(-1, FRAME_SAMPLES)[self._receptive_field : frames]
        self._windows.append((cuda.download(new), self._is_output[self._receptive_field : frames]))
        rest = slice(frames - self._receptive_field, None)
        self._latents, self._waited = self._latents[rest], 0
        self._is_present, self._is_output = self._is_present[rest], self._is_output[rest]

    def _collect(self, windows: int) -> dict[str, Samples]:
        for _ in range(windows):
            audio, is_output = self._windows.popleft()
            self._audio.extend(audio()[is_output])
        takes = {}
        while self._takes and self._takes[0][1] <= len(self._audio):
            key, frames, spare = self._takes.popleft()
            takes[key] = np.concatenate([self._audio.popleft() for _ in range(frames)])[spare:]
        return takes


def _segments(codes: Codes, first_output: int) -> Iterator[Segment]:
    for start in range(first_output // SEGMENT_FRAMES * SEGMENT_FRAMES, len(codes), SEGMENT_FRAMES):
        overlap_from = max(0, start - OVERLAP_FRAMES)
        yield Segment(codes[overlap_from : start + SEGMENT_FRAMES], max(start, first_output) - overlap_from)
