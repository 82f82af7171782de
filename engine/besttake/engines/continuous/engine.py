"""A rolling batch: a request becomes a prompt, then frames in a slot, and then audio.

A step returns with its work still queued on the device, so a card stays busy while the caller does its own.
"""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from besttake.audio.sound import Audio
from besttake.engines.continuous.model import AutoregressiveModel
from besttake.engines.continuous.scheduler import Scheduler, time_slice
from besttake.engines.continuous.sizing import choose_sizes
from besttake.engines.inputs import probe_requests
from besttake.engines.protocol import Request
from besttake.errors import OnWarning, is_out_of_memory
from besttake.models import cuda
from besttake.models.budgets import ModelBudget

PROBED_FRAMES = 2


class _WarnOnce:
    """A cache outlives the job that it was made for, so its warnings go to whichever job is running."""

    def __init__(self) -> None:
        self.warn: OnWarning = lambda message: None
        self._reported: set[str] = set()

    def __call__(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            self.warn(message)


class ContinuousEngine:
    def __init__(self, model: AutoregressiveModel[Any]) -> None:
        self.model = model
        self._requests: deque[tuple[str, Request]] = deque()
        self._scheduler: Scheduler | None = None
        self._warn, self._compiling_failed = _WarnOnce(), False
        self.frames = 0
        """Run so far, by either cache."""
        self.slot_frames = 0
        """The sum, over those frames, of the slots that made speech."""

    def wanted_bytes(self, budget: ModelBudget) -> int:
        return choose_sizes(budget, self.model).cache_bytes(self.model)

    @torch.inference_mode()
    def reserve(self, budget: ModelBudget, warn: OnWarning) -> int:
        self._warn.warn, model = warn, self.model
        sizes = choose_sizes(budget, model)
        compiles = not self._compiling_failed and cuda.is_worth_compiling(
            budget.speech_s * model.compiling_saves_s, model.device
        )
        if not (self._scheduler and self._scheduler.suits(sizes, budget.memory_bytes, compiles)):
            self._scheduler = None
            cuda.release_memory(model.device)
            self._scheduler = Scheduler(model, sizes, compiles, self._warn)
            if compiles:
                self.fast_path_error()  # It meets every shape, so no step has to stop and compile.
                self._compiling_failed = not self._scheduler.is_compiled
        return sizes.main.slots

    def add(self, requests: Mapping[str, Request]) -> None:
        self._requests.extend(requests.items())

    @torch.inference_mode()
    def step(self) -> Mapping[str, Audio | Exception | None]:
        scheduler = self._reserved()
        with scheduler.vocoder_queue.other_cores():
            return self._step(scheduler)

    def _step(self, scheduler: Scheduler) -> Mapping[str, Audio | Exception | None]:
        result = scheduler.step()
        self.frames += result.frames
        self.slot_frames += result.slot_frames
        takes: dict[str, Audio | Exception | None] = {
            key: None if audio is None else Audio(audio, self.model.rate)
            for key, audio in result.takes.items()
        }
        # The next prompts are built last, while the device is at work.
        for _ in time_slice():
            if not (self._requests and scheduler.wants_more):
                break
            key, request = self._requests.popleft()
            try:
                scheduler.add(self.model.begin(key, request))
            except Exception as error:  # Whatever is wrong with one request, the others go on.
                if is_out_of_memory(error):
                    raise
                takes[key] = error
        return takes

    @torch.inference_mode()
    def fast_path_error(self) -> float:
        """A prefill and some frames, against one plain pass over the frames that they made.

        It needs the slots, so it is called between `reserve` and a job, or after one.
        """
        scheduler = self._reserved()
        batch, queue = scheduler.main, scheduler.vocoder_queue
        if batch.running:
            raise RuntimeError("The fast path cannot be checked while takes are under way.")
        take = self.model.begin("", probe_requests()[0])
        take = replace(take, draws=take.draws[:PROBED_FRAMES])
        batch.admit(deque([take]))
        while batch.running:
            batch.run(1)
            batch.collect()
        return max(
            cuda.relative_error(batch.slots.hidden[0], batch.slots.reference_hidden(take)),
            self.model.codec_error(),
            queue.fast_path_error(),
        )

    def _reserved(self) -> Scheduler:
        if not self._scheduler:
            raise RuntimeError("The engine has no cache yet. Call reserve() first.")
        return self._scheduler
