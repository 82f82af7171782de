"""Decode many takes at once: their latents lie end to end, and go through the vocoder in windows of one size.

Before each take come the few frames that its first samples depend on. Where it has none, as many absent
frames keep it from the take before.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from besttake.audio.sound import Samples
from besttake.engines.layers.packing import Block, count_fitting
from besttake.models import cuda

BLOCK_WINDOWS = 8
"""Frames become latents in blocks of this many windows."""
MOST_WAITS = 4
"""For so many calls, a window waits to be filled."""


class Vocoder(Protocol):
    latent_width: int
    frame_samples: int
    receptive_field: int
    """How many earlier frames a frame's audio depends on."""
    lookahead: int
    """And how many later ones. A vocoder that looks ahead is given no context."""

    def forward(self, x: Tensor, is_present: Tensor, wanted: range | None = None) -> Tensor:
        """[frames, latent] to the samples of all or of `wanted`. Layers see zeros in an absent frame."""


class Codec(Protocol):
    device: torch.device
    dtype: torch.dtype

    @property
    def vocoder(self) -> Vocoder: ...

    def latents(self, sequences: Sequence[NDArray[Any]], block: Block) -> Tensor:
        """[the block's frames, latent]"""


@dataclass(frozen=True)
class Segment:
    """A take, or a part of one that is decoded afresh."""

    frames: NDArray[Any]
    context: int = 0
    """How many of its first frames are only context, and not output."""
    skipped_samples: int = 0
    """At the start of a take's output."""


class VocoderQueue:
    """First in, and first out."""

    def __init__(self, codec: Codec, window: int, compiler: cuda.Compiler) -> None:
        self._codec, self._vocoder, self.window = codec, codec.vocoder, window
        self._vocode = compiler(codec.vocoder.forward)
        self._overlap = codec.vocoder.receptive_field + codec.vocoder.lookahead
        self._takes: deque[tuple[str, int, int]] = deque()
        """Each one's key, its frames, and its skipped samples."""
        self._segments: deque[Segment] = deque()
        # These three are of one length. They start with the frames that the last window ended with.
        self._latents = torch.zeros(
            self._overlap, codec.vocoder.latent_width, dtype=codec.dtype, device=codec.device
        )
        self._is_present, self._is_output = np.zeros((2, self._overlap), bool)
        self._windows: deque[tuple[cuda.Download, NDArray[np.bool_]]] = deque()
        self._audio: deque[Samples] = deque()
        self._waited = 0

    def add(self, key: str, segments: Sequence[Segment]) -> None:
        frames = sum(len(each.frames) - each.context for each in segments)
        self._takes.append((key, frames, segments[0].skipped_samples))
        self._segments.extend(segments)

    def run(self, frames: int, may_wait: bool) -> dict[str, Samples]:
        """Queue about so many frames on the device, and return the takes that earlier calls completed."""
        earlier = len(self._windows)
        for _ in range(0, frames, self.window - self._overlap):
            while self._segments and len(self._latents) < self.window:
                self._append_block()
            if len(self._latents) == self._overlap:
                break
            if len(self._latents) < self.window and may_wait and self._waited < MOST_WAITS:
                self._waited += 1
                break
            self._vocode_window()
        return self._collect(earlier)

    def finish(self) -> dict[str, Samples]:
        """All the takes that have been added."""
        takes: dict[str, Samples] = {}
        while self._takes:
            takes |= self.run(BLOCK_WINDOWS * self.window, may_wait=False)
        return takes

    def other_cores(self) -> AbstractContextManager[None]:
        """It uses none of the caller's."""
        return nullcontext()

    def fast_path_error(self) -> float:
        noise = np.random.default_rng(0).normal(size=(self.window, self._vocoder.latent_width))
        latents = cuda.upload(noise.astype(np.float32), self._codec.device).to(self._codec.dtype)
        is_present = cuda.upload(np.ones(self.window, bool), self._codec.device)
        with cuda.products_as_convolutions():
            fast = self._vocode(latents, is_present)
        return cuda.relative_error(fast, self._vocoder.forward(latents, is_present))

    def _append_block(self) -> None:
        codec, tokens, lookahead = self._codec, BLOCK_WINDOWS * self.window, self._vocoder.lookahead
        fitting = count_fitting((len(each.frames) for each in self._segments), tokens)
        segments = [self._segments.popleft() for _ in range(fitting)]
        block = Block([len(each.frames) for each in segments], tokens, codec.device)
        latents, rows = codec.latents([each.frames for each in segments], block), []
        for segment, start, length in zip(segments, block.starts, block.lengths, strict=True):
            # The absent frames after one segment serve the next too.
            frames = np.arange(segment.context - self._vocoder.receptive_field, length) + lookahead
            rows.append(start + frames.clip(0, length - 1))
            is_present = (frames >= 0) & (frames < length)
            self._is_present = np.append(self._is_present, is_present)
            self._is_output = np.append(self._is_output, is_present & (frames >= segment.context))
        self._latents = torch.cat([self._latents, latents[cuda.upload(np.concatenate(rows), codec.device)]])

    def _vocode_window(self) -> None:
        device, vocoder, frames = self._codec.device, self._vocoder, min(self.window, len(self._latents))
        padding = self.window - frames if cuda.wants_fixed_shapes(device) else 0
        is_present = cuda.upload(np.pad(self._is_present[:frames], (0, padding)), device)
        with cuda.products_as_convolutions():
            audio = self._vocode(pad(self._latents[:frames], (0, 0, 0, padding)), is_present)
        new = slice(vocoder.receptive_field, frames - vocoder.lookahead)
        self._windows.append(
            (cuda.download(audio.view(-1, vocoder.frame_samples)[new]), self._is_output[new])
        )
        rest = slice(frames - self._overlap, None)
        self._latents, self._waited = self._latents[rest], 0
        self._is_present, self._is_output = self._is_present[rest], self._is_output[rest]

    def _collect(self, windows: int) -> dict[str, Samples]:
        for _ in range(windows):
            audio, is_output = self._windows.popleft()
            self._audio.extend(audio()[is_output])
        takes = {}
        while self._takes and self._takes[0][1] <= len(self._audio):
            key, frames, skipped = self._takes.popleft()
            takes[key] = np.concatenate([self._audio.popleft() for _ in range(frames)])[skipped:]
        return takes
