"""Turns the codes of many takes into sound, first in and first out.

The codec hears a take as the sequel to its slice. Its transformer needs the slice's frames, but the vocoder,
which is nearly all of the work, needs only the last few. So the takes' latents are laid end to end, each
behind those few frames, and go through the vocoder in windows of one size.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import pad

from besttake.audio.sound import Samples
from besttake.engines.qwen3_tts.codec import Codec
from besttake.engines.qwen3_tts.config import FRAME_SAMPLES
from besttake.engines.qwen3_tts.packing import Block, count_fitting
from besttake.engines.qwen3_tts.prompts import Codes
from besttake.models import cuda

# The makers decode in segments, each of which starts afresh a little before the last one's end.
SEGMENT_FRAMES, OVERLAP_FRAMES = 300, 25
BLOCK_WINDOWS = 8
"""A block of the transformer has as many tokens as this many windows have frames."""
PATIENCE = 4
"""For so many calls, a window waits to be filled."""


@dataclass(frozen=True)
class Segment:
    codes: Codes
    context: int
    """How many of its first frames are not to be heard."""


class CodecQueue:
    def __init__(self, codec: Codec, window: int, compiler: cuda.Compiler) -> None:
        self._codec, self.window, self._reach = codec, window, codec.vocoder.reach
        self.vocode = compiler(codec.vocoder.forward)
        self._takes: deque[tuple[str, int, int]] = deque()
        """Each one's key, its frames, and how many samples at their start are not its own."""
        self._segments: deque[Segment] = deque()
        # These three are of one length. Their first `reach` frames have been through the vocoder already.
        self._latents = torch.zeros(
            self._reach, codec.config.latent_dim, dtype=codec.dtype, device=codec.device
        )
        self._is_present, self._is_heard = np.zeros((2, self._reach), bool)
        self._windows: deque[tuple[cuda.Download, NDArray[np.bool_]]] = deque()
        self._sound: deque[Samples] = deque()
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
        earlier, stride = len(self._windows), self.window - self._reach
        for _ in range(0, frames, stride):
            while self._segments and len(self._latents) < self.window:
                self._transform_block()
            if len(self._latents) == self._reach:
                break
            if len(self._latents) < self.window and may_wait and self._waited < PATIENCE:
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
            frames = np.arange(segment.context - self._reach, len(segment.codes))
            rows.append(start + frames.clip(0))
            self._is_present = np.append(self._is_present, frames >= 0)
            self._is_heard = np.append(self._is_heard, frames >= segment.context)
        self._latents = torch.cat([self._latents, latents[cuda.upload(np.concatenate(rows), codec.device)]])

    def _vocode_window(self) -> None:
        device, frames = self._codec.device, min(self.window, len(self._latents))
        padding = self.window - frames if cuda.wants_fixed_shapes(device) else 0
        is_present = cuda.upload(np.pad(self._is_present[:frames], (0, padding)), device)
        sound = self.vocode(pad(self._latents[:frames], (0, 0, 0, padding)), is_present)
        new = sound.view(-1, FRAME_SAMPLES)[self._reach : frames]
        self._windows.append((cuda.download(new), self._is_heard[self._reach : frames]))
        rest = slice(frames - self._reach, None)
        self._latents, self._waited = self._latents[rest], 0
        self._is_present, self._is_heard = self._is_present[rest], self._is_heard[rest]

    def _collect(self, windows: int) -> dict[str, Samples]:
        for _ in range(windows):
            sound, is_heard = self._windows.popleft()
            self._sound.extend(sound()[is_heard])
        takes = {}
        while self._takes and self._takes[0][1] <= len(self._sound):
            key, frames, spare = self._takes.popleft()
            takes[key] = np.concatenate([self._sound.popleft() for _ in range(frames)])[spare:]
        return takes


def _segments(codes: Codes, first_heard: int) -> Iterator[Segment]:
    for start in range(first_heard // SEGMENT_FRAMES * SEGMENT_FRAMES, len(codes), SEGMENT_FRAMES):
        overlap_from = max(0, start - OVERLAP_FRAMES)
        yield Segment(codes[overlap_from : start + SEGMENT_FRAMES], max(start, first_heard) - overlap_from)
