"""The host's side of continuous batching: which take has which slot, and when the next ones are admitted.

A take goes through the main batch, the overflow batch if it outgrows that, and then the codec.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np
import torch

from besttake.audio.sound import Samples
from besttake.engines.qwen3_tts.codec import Codec, CodecQueue
from besttake.engines.qwen3_tts.packing import count_fitting
from besttake.engines.qwen3_tts.sizing import CacheShape, Sizes, stretched
from besttake.engines.qwen3_tts.slots import Generation, Slots, slot_bytes
from besttake.engines.qwen3_tts.talker import NO_CODE, Talker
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

    def __init__(self, talker: Talker, shape: CacheShape, compiler: cuda.Compiler, warn: OnWarning) -> None:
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


FRAMES_PER_STEP = 4
"""The host looks for takes that have ended this often."""


@dataclass
class StepResult:
    takes: dict[str, Samples | None] = field(default_factory=dict)
    frames: int = 0
    slot_frames: int = 0


class Scheduler:
    def __init__(self, talker: Talker, codec: Codec, sizes: Sizes, compiles: bool, warn: OnWarning) -> None:
        self._talker, self._sizes, self._warn = talker, sizes, warn
        self._compiler = cuda.Compiler(compiles, self._warn)
        self.main = RollingBatch(talker, sizes.main, self._compiler, self._warn)
        self.codec_queue = CodecQueue(codec, sizes.codec_window(codec.dtype.itemsize), self._compiler)
        self._overflow: RollingBatch | None = None
        self._waiting: deque[Generation] = deque()
        self._too_long: deque[Generation] = deque()

    @property
    def is_compiled(self) -> bool:
        return self._compiler.is_on

    @property
    def wants_more(self) -> bool:
        """Whether fewer takes are ready than could have a slot at the next step."""
        return len(self._waiting) + len(self.main.running) < 1.25 * self.main.shape.slots

    def suits(self, wanted: Sizes, memory_bytes: float, compiles: bool) -> bool:
        fits = (
            self._sizes == wanted
            or self._sizes.cache_bytes(partial(slot_bytes, self._talker)) <= memory_bytes
        )
        return fits and self._sizes.suits(wanted) and (self.is_compiled or not compiles)

    def add(self, take: Generation) -> None:
        """One that has frames already goes on from them, after a prefill of its prompt and those frames."""
        (self._waiting if len(take) < self.main.shape.positions else self._too_long).append(take)

    def step(self) -> StepResult:
        result = StepResult()
        for batch in filter(None, (self.main, self._overflow)):
            stopped, slot_frames = batch.collect()
            result.slot_frames += slot_frames
            for take in stopped:
                if take.has_ended:
                    self.codec_queue.add(take.key, take.prompt.slice.codes(), take.codes)
                elif len(take) < take.cap:
                    self.add(take)
                else:
                    result.takes[take.key] = None
        self.main.admit(self._waiting)
        result.frames = self.main.run(FRAMES_PER_STEP) + self._run_overflow()
        # With twice the frames that the slots can make, the codec soon catches up after a burst.
        most_frames = 2 * max(1, result.frames) * self.main.shape.slots
        result.takes |= self.codec_queue.run(most_frames, may_wait=bool(self.main.running))
        return result

    def _run_overflow(self) -> int:
        if self._too_long:
            self._admit_too_long()
        if not self._overflow:
            return 0
        # On a card, a frame for a few slots costs about half as much as one for hundreds.
        can_wait = len(self._overflow.running) < len(self.main.running) and not self._too_long
        return self._overflow.run(1 if can_wait else FRAMES_PER_STEP)

    def _admit_too_long(self) -> None:
        """The overflow batch is made when first needed, and again for a take longer than the job foresaw."""
        shape = stretched(self._sizes.overflow, self._too_long[0].cap)
        if self._overflow and self._overflow.shape != shape:
            if self._overflow.running:
                return
            self._overflow = None
            cuda.release_memory(self._talker.device)
        if not self._overflow:
            uncompiled = cuda.Compiler(False, self._warn)
            self._overflow = RollingBatch(self._talker, shape, uncompiled, self._warn)
        first = deque([self._too_long.popleft()])
        self._overflow.admit(first)
        self._too_long.extendleft(first)
