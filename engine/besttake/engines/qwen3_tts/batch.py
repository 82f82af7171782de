"""The host's side of a rolling batch: which take has which slot, and when the next ones are let in."""

import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import count

import numpy as np
import torch

from besttake.engines.qwen3_tts.packing import count_fitting
from besttake.engines.qwen3_tts.sizing import CacheShape
from besttake.engines.qwen3_tts.slots import Generation, Slots
from besttake.engines.qwen3_tts.talker import NO_CODE, Talker
from besttake.models import cuda
from besttake.models.budget import Warn

TIME_SLICE_S = 0.15
FEW_FREE = 1 / 16
"""With no more than this share of the slots free, a block of prompts waits until it is full."""


def time_slice() -> Iterator[int]:
    """Counts at least once, and until the time is up. The clock decides when work is done, never how."""
    deadline = time.monotonic() + TIME_SLICE_S
    for index in count():
        yield index
        if time.monotonic() > deadline:
            return


class RollingBatch:
    """`admit`, `run` and `collect` are called in turn. Only `collect` waits for the device."""

    def __init__(self, talker: Talker, shape: CacheShape, compiler: cuda.Compiler, warn: Warn) -> None:
        self.shape, self.slots = shape, Slots(talker, shape, compiler)
        self.running: dict[int, Generation] = {}
        self._codes = np.zeros((shape.slots, shape.positions, talker.groups), np.int16)
        self._lengths, self._limits = np.zeros((2, shape.slots), np.int64)
        self._frames: cuda.Download | None = None
        self._whole_frame = None
        if cuda.wants_fixed_shapes(talker.device):
            frame = partial(self.slots.frame, shape.slots, shape.positions)
            self._whole_frame = cuda.captured(frame, talker.device, warn)

    def admit(self, waiting: deque[Generation]) -> None:
        """Move takes from the front of `waiting` to the lowest free slots."""
        for _ in time_slice():
            free = [slot for slot in range(self.shape.slots) if slot not in self.running]
            if not (free and waiting):
                return
            fitting = count_fitting(map(len, waiting), self.shape.prefill_tokens)
            is_full = fitting < len(waiting) and fitting <= len(free)
            if not is_full and len(free) < FEW_FREE * self.shape.slots:
                return
            admitted = {slot: waiting.popleft() for slot in free[:fitting]}
            self.slots.prefill([*admitted.values()], [*admitted])
            self.running |= admitted
            for slot, take in admitted.items():
                self._lengths[slot], self._limits[slot] = len(take), min(take.cap, self.shape.positions)
                self._codes[slot, len(take.prompt) : len(take)] = take.codes

    def run(self, most_frames: int) -> int:
        """Queue frames on the device, and return how many."""
        if not self.running:
            return 0
        frames = []
        slots = max(self.running) + 1
        for index, _ in zip(range(most_frames), time_slice(), strict=False):
            if self._whole_frame:
                self._whole_frame()
            else:
                self.slots.frame(slots, int(self._lengths.max()) + index + 1)
            frames.append(self.slots.codes[:slots].clone())
        self._frames = cuda.download(torch.stack(frames))
        return len(frames)

    def collect(self) -> tuple[list[Generation], int]:
        """The takes that have ended or have no more room, and how many frames all takes have gained."""
        if not self._frames:
            return [], 0
        frames, self._frames = self._frames(), None
        made = frames[..., 0] != NO_CODE
        for frame, is_made in zip(frames, made, strict=True):
            rows = np.flatnonzero(is_made)
            self._codes[rows, self._lengths[rows]] = frame[rows]
            self._lengths[rows] += 1
        is_full, is_idle = (self._lengths == self._limits).tolist(), (~made[-1]).tolist()
        stopped = []
        for slot in [slot for slot in self.running if is_idle[slot] or is_full[slot]]:
            stopped.append(take := self.running.pop(slot))
            take.codes = self._codes[slot, len(take.prompt) : self._lengths[slot]].copy()
            take.has_ended, self._lengths[slot] = not is_full[slot], 0
        return stopped, int(made.sum())
