"""Decode takes on a CPU: one at a time, on a thread of their own, while the caller makes more.

The two share the cores. That gets more done than giving all of them to each in turn, since one computes while
the other waits for memory or for the interpreter.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from besttake.audio.sound import Samples
from besttake.engines.layers.packing import Block
from besttake.engines.layers.vocoder_queue import Codec, Segment, VocoderQueue
from besttake.models import cuda
from besttake.models.devices import release_memory

PROBED_FRAMES = 48
FRAME_UNIT = 16
"""A take is padded to a multiple of this, since oneDNN generates code for each new length."""


class VocoderThread:
    """It is used as a `VocoderQueue` is."""

    def __init__(self, codec: Codec) -> None:
        self._codec, self._vocoder = codec, codec.vocoder
        self._thread, self._cores = ThreadPoolExecutor(1), torch.get_num_threads()
        self._is_caller_busy = False
        self._takes: deque[tuple[str, Future[Samples]]] = deque()

    def add(self, key: str, segments: Sequence[Segment]) -> None:
        self._takes.append((key, self._thread.submit(self._decode, segments)))

    def run(self, frames: int, may_wait: bool) -> dict[str, Samples]:
        """The takes that are done. A caller that is making no more of them waits for one."""
        self._is_caller_busy = may_wait
        takes: dict[str, Samples] = {}
        while self._takes and (self._takes[0][1].done() or not (takes or may_wait)):
            key, samples = self._takes.popleft()
            takes[key] = samples.result()
        return takes

    def finish(self) -> dict[str, Samples]:
        takes, self._takes, self._is_caller_busy = self._takes, deque(), False
        return {key: samples.result() for key, samples in takes}

    @contextmanager
    def other_cores(self) -> Iterator[None]:
        """Keep the caller off the thread's cores, unless its last take may be done before the caller is."""
        with self._using(self._cores - self._cores // 2 if len(self._takes) > 1 else self._cores):
            yield

    def fast_path_error(self) -> float:
        noise = np.random.default_rng(0).normal(size=(PROBED_FRAMES, self._vocoder.latent_width))
        latents = torch.from_numpy(noise).to(self._codec.dtype)
        plain = self._vocoder.forward(latents, torch.ones(PROBED_FRAMES, dtype=torch.bool))
        return cuda.relative_error(self._vocode(latents, 0), plain)

    @torch.inference_mode()
    def _decode(self, segments: Sequence[Segment]) -> Samples:
        parts = []
        for segment in segments:
            block = Block([len(segment.frames)], len(segment.frames), self._codec.device)
            first = max(0, segment.context - self._vocoder.receptive_field)
            with self._own_cores():
                latents = self._codec.latents([segment.frames], block)[first:]
            with self._own_cores():  # Asked again, since the caller may have made its last take meanwhile.
                parts.append(self._vocode(latents, segment.context - first))
        release_memory("cpu")  # Activations of every size would otherwise leave a gigabyte in gaps.
        return torch.cat(parts)[segments[0].skipped_samples :].numpy()

    def _vocode(self, latents: Tensor, context: int) -> Tensor:
        padded = pad(latents, (0, 0, 0, -len(latents) % FRAME_UNIT))
        return self._vocoder.forward(
            padded, torch.arange(len(padded)) < len(latents), range(context, len(latents))
        )

    def _own_cores(self) -> AbstractContextManager[None]:
        return self._using(max(1, self._cores // 2) if self._is_caller_busy else self._cores)

    @contextmanager
    def _using(self, cores: int) -> Iterator[None]:
        """torch keeps a count for each thread. Setting it empties some caches."""
        if torch.get_num_threads() != cores:
            torch.set_num_threads(cores)
        try:
            yield
        finally:
            if cores != self._cores:
                torch.set_num_threads(self._cores)


def new_vocoder_queue(codec: Codec, window: int, compiler: cuda.Compiler) -> VocoderQueue | VocoderThread:
    if codec.device.type == "cpu" and not cuda.wants_fixed_shapes(codec.device):
        return VocoderThread(codec)
    return VocoderQueue(codec, window, compiler)
