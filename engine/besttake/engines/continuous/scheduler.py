"""The host's side of continuous batching: which take has which slot, and when the next ones are admitted.

A take goes through the main batch, the overflow batch if it outgrows that, and then the codec.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch

from besttake.audio.sound import Samples
from besttake.engines.continuous.model import AutoregressiveModel
from besttake.engines.continuous.sizing import CacheShape, Sizes, stretched
from besttake.engines.continuous.slots import Generation
from besttake.engines.layers.packing import count_fitting
from besttake.engines.layers.vocoder_thread import new_vocoder_queue
from besttake.errors import OnWarning
from besttake.models import cuda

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

    def __init__(
        self, model: AutoregressiveModel[Any], shape: CacheShape, compiler: cuda.Compiler, warn: OnWarning
    ) -> None:
        self.shape, self.slots = shape, model.new_slots(shape, compiler)
        self.running: dict[int, Generation[Any]] = {}
        frame = cuda.download(self.slots.frames[0].clone())()
        self._frames = np.zeros((shape.slots, shape.positions, len(frame)), frame.dtype)
        self._lengths, self._limits = np.zeros((2, shape.slots), np.int64)
        self._results: list[cuda.Download] = []
        self._whole_frame = None
        if cuda.wants_fixed_shapes(model.device):
            whole_frame = partial(self.slots.frame, shape.slots)
            self._whole_frame = cuda.captured(whole_frame, model.device, warn)

    def admit(self, waiting: deque[Generation[Any]]) -> bool:
        """Move takes from the front of `waiting` to the lowest free slots. False if the time ran out."""
        for _ in time_slice():
            free = [slot for slot in range(self.shape.slots) if slot not in self.running]
            if not (free and waiting):
                return True
            fitting = count_fitting(map(len, waiting), self.shape.prefill_tokens)
            is_full = fitting < len(waiting) and fitting <= len(free)
            if not is_full and len(free) < FEW_FREE * self.shape.slots:
                return True
            admitted = {slot: waiting.popleft() for slot in free[:fitting]}
            self.slots.prefill([*admitted.values()], [*admitted])
            self.running |= admitted
            for slot, take in admitted.items():
                self._lengths[slot], self._limits[slot] = len(take), min(take.cap, self.shape.positions)
                self._frames[slot, len(take.prompt) : len(take)] = take.frames
        return False

    def run(self, most_frames: int) -> int:
        """Queue frames on the device, and return how many."""
        if not self.running:
            return 0
        if not self._whole_frame:
            self._compact()
        frames, have_made = [], []
        slots = max(self.running) + 1
        for _ in zip(range(most_frames), time_slice(), strict=False):
            if self._whole_frame:
                self._whole_frame()
            else:
                self.slots.frame(slots)
            frames.append(self.slots.frames[:slots].clone())
            have_made.append(self.slots.has_made[:slots].clone())
        results = torch.stack(frames), torch.stack(have_made), self.slots.has_ended.clone()
        self._results = [*map(cuda.download, results)]
        return len(frames)

    def collect(self) -> tuple[list[Generation[Any]], int]:
        """The takes that have ended or have no more room, and how many frames all takes have gained."""
        if not self._results:
            return [], 0
        (frames, made, has_ended), self._results = [wait() for wait in self._results], []
        for frame, is_made in zip(frames, made, strict=True):
            rows = np.flatnonzero(is_made)
            self._frames[rows, self._lengths[rows]] = frame[rows]
            self._lengths[rows] += 1
        has_stopped, stopped = (has_ended | (self._lengths == self._limits)).tolist(), []
        for slot in [slot for slot in self.running if has_stopped[slot]]:
            stopped.append(take := self.running.pop(slot))
            take.frames = self._frames[slot, len(take.prompt) : self._lengths[slot]].copy()
            take.has_ended, self._lengths[slot] = bool(has_ended[slot]), 0
        return stopped, int(made.sum())

    def _compact(self) -> None:
        """Move the last takes down into the free slots, so that a frame computes no idle one."""
        for free in [slot for slot in range(len(self.running)) if slot not in self.running]:
            last = max(self.running)
            self.slots.move(last, free, int(self._lengths[last]))
            for state in (self._frames, self._lengths, self._limits):
                state[free] = state[last]
            self.running[free], self._lengths[last] = self.running.pop(last), 0


@dataclass
class StepResult:
    takes: dict[str, Samples | None] = field(default_factory=dict)
    frames: int = 0
    slot_frames: int = 0


class Scheduler:
    def __init__(
        self, model: AutoregressiveModel[Any], sizes: Sizes, compiles: bool, warn: OnWarning
    ) -> None:
        self._model, self._sizes, self._warn = model, sizes, warn
        self._compiler = cuda.Compiler()
        if compiles:
            self._compiler.turn_on(warn)
        self.main = RollingBatch(model, sizes.main, self._compiler, self._warn)
        window = sizes.vocoder_window(model.codec.dtype.itemsize)
        self.vocoder_queue = new_vocoder_queue(model.codec, window, self._compiler)
        self._overflow: RollingBatch | None = None
        self._waiting: deque[Generation[Any]] = deque()
        self._too_long: deque[Generation[Any]] = deque()

    @property
    def is_compiled(self) -> bool:
        return self._compiler.is_on

    @property
    def wants_more(self) -> bool:
        """Whether fewer takes are ready than could have a slot at the next step."""
        return len(self._waiting) + len(self.main.running) < 1.25 * self.main.shape.slots

    def suits(self, wanted: Sizes, memory_bytes: float, compiles: bool) -> bool:
        fits = self._sizes == wanted or self._sizes.cache_bytes(self._model) <= memory_bytes
        return fits and self._sizes.suits(wanted) and (self.is_compiled or not compiles)

    def add(self, take: Generation[Any]) -> None:
        """One that has frames already goes on from them, after a prefill of its prompt and those frames."""
        (self._waiting if len(take) < self.main.shape.positions else self._too_long).append(take)

    def step(self) -> StepResult:
        result = StepResult()
        for batch in filter(None, (self.main, self._overflow)):
            stopped, slot_frames = batch.collect()
            result.slot_frames += slot_frames
            for take in stopped:
                if len(take) == take.cap:
                    result.takes[take.key] = None
                elif take.has_ended:
                    self.vocoder_queue.add(take.key, self._model.segments(take))
                else:
                    self.add(take)
        # A frame reads all the weights however few slots are in use, so filling them comes first.
        if self.main.admit(self._waiting):
            result.frames = self.main.run(self._model.frames_per_step) + self._run_overflow()
        # With twice the frames that the slots can make, the codec soon catches up after a burst.
        most_frames = 2 * max(1, result.frames) * self.main.shape.slots
        result.takes |= self.vocoder_queue.run(most_frames, may_wait=bool(self.main.running))
        return result

    def _run_overflow(self) -> int:
        if self._too_long:
            self._admit_too_long()
        if not self._overflow:
            return 0
        # On a card, a frame for a few slots can cost half as much as one for hundreds.
        can_wait = len(self._overflow.running) < len(self.main.running) and not self._too_long
        return self._overflow.run(1 if can_wait else self._model.frames_per_step)

    def _admit_too_long(self) -> None:
        """The overflow batch is made when first needed, and again for a take longer than the job foresaw."""
        shape = stretched(self._sizes.overflow, self._too_long[0].cap)
        if self._overflow and self._overflow.shape != shape:
            if self._overflow.running:
                return
            self._overflow = None
            cuda.release_memory(self._model.device)
        if not self._overflow:
            self._overflow = RollingBatch(self._model, shape, cuda.Compiler(), self._warn)
        first = deque([self._too_long.popleft()])
        self._overflow.admit(first)
        self._too_long.extendleft(first)
