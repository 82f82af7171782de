"""Moves takes through the main batch, the overflow batch if they outgrow it, and the codec."""

from collections import deque
from dataclasses import dataclass, field
from functools import partial

from besttake.audio.sound import Samples
from besttake.engines.qwen3_tts.batch import RollingBatch
from besttake.engines.qwen3_tts.codec import Codec
from besttake.engines.qwen3_tts.codec_queue import CodecQueue
from besttake.engines.qwen3_tts.sizing import Sizes, stretched
from besttake.engines.qwen3_tts.slots import Generation, slot_bytes
from besttake.engines.qwen3_tts.talker import Talker
from besttake.models import cuda
from besttake.models.budget import Warn

FRAMES_PER_STEP = 4
"""The host looks for takes that have ended this often."""


@dataclass
class Progress:
    takes: dict[str, Samples | None] = field(default_factory=dict)
    frames: int = 0
    slot_frames: int = 0


class Scheduler:
    def __init__(self, talker: Talker, codec: Codec, sizes: Sizes, compiles: bool, warn: Warn) -> None:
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

    def step(self) -> Progress:
        progress = Progress()
        for batch in filter(None, (self.main, self._overflow)):
            stopped, slot_frames = batch.collect()
            progress.slot_frames += slot_frames
            for take in stopped:
                if take.has_ended:
                    self.codec_queue.add(take.key, take.prompt.slice.codes(), take.codes)
                elif len(take) < take.cap:
                    self.add(take)
                else:
                    progress.takes[take.key] = None
        self.main.admit(self._waiting)
        progress.frames = self.main.run(FRAMES_PER_STEP) + self._run_overflow()
        # With twice the frames that the slots can make, the codec soon catches up after a burst.
        most_frames = 2 * max(1, progress.frames) * self.main.shape.slots
        progress.takes |= self.codec_queue.run(most_frames, may_wait=bool(self.main.running))
        return progress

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
