"""A worker's part in making a take: run an engine, and check, trim and encode what comes out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import cast

import numpy as np

from besttake.audio.edit import join, trim_and_level
from besttake.audio.encode import quantised
from besttake.audio.sound import Audio
from besttake.engines.protocol import BatchEngine, Request
from besttake.engines.spec import EngineSpec
from besttake.errors import BesttakeError, WorkerDiedError, describe
from besttake.metrics.signal_checks import inspect_take
from besttake.models.devices import release_memory
from besttake.models.library_logs import log_traceback
from besttake.takes import BROKEN, Flag
from besttake.workers.loaded import LoadedModel
from besttake.workers.protocol import EncodedTake

# After one of these, every call on the device fails until the process ends.
_DEVICE_FAULTS = ("CUDA error", "CUBLAS_STATUS", "CUDNN_STATUS", "cuFFT error")
_NOT_AUDIO = "it should give Audio(samples, rate), with one channel of samples in one dimension"
_NOT_NUMBERS = "its samples are not numbers; try a higher precision, or check the weights"

RawTake = Audio | Exception | None


def is_device_fault(error: Exception) -> bool:
    return any(sign in str(error) for sign in _DEVICE_FAULTS)


def reference_keys(request: Request) -> list[str]:
    return [each.key for each in (request.slice, request.voice) if each]


def with_references(request: Request, audio: Mapping[str, Audio]) -> Request:
    voice = request.voice and replace(request.voice, audio=audio[request.voice.key])
    return replace(request, slice=replace(request.slice, audio=audio[request.slice.key]), voice=voice)


class SpeakAdapter:
    """Gives `add` and `step` to an engine that has only `speak`.

    A step is a whole batch. Left suspended, `speak` would pass its autocast or its seed to other models.
    """

    def __init__(self, loaded: LoadedModel, device: str) -> None:
        self._loaded, self._device = loaded, device
        self._waiting: dict[str, Request] = {}

    def add(self, requests: Mapping[str, Request]) -> None:
        self._waiting |= requests

    def step(self) -> Mapping[str, RawTake]:
        if cast(EngineSpec, self._loaded.spec).requirements:
            release_memory(self._device)  # Its own process needs what the judges have set aside.
        batch = {key: self._waiting.pop(key) for key in list(self._waiting)[: self._loaded.slots]}
        return dict(synthesise_batch(self._loaded.model, batch))


def synthesise_batch(engine: BatchEngine, requests: Mapping[str, Request]) -> Iterator[tuple[str, RawTake]]:
    """One line that trips the engine must not end the run, so the rest are then tried one by one."""
    left = dict(requests)
    try:
        takes = iter(engine.speak(list(requests.values())))
        for ticket, take in zip(requests, takes, strict=False):
            del left[ticket]
            yield ticket, take
        if left or list(islice(takes, 1)):
            raise ValueError("speak should give one take for each request")
    except (BesttakeError, WorkerDiedError):
        raise
    except Exception as error:
        if is_device_fault(error):
            raise
        if len(requests) == 1:
            log_traceback(error)
            yield from ((ticket, error.with_traceback(None)) for ticket in requests)
            return
    # Not in the handler, where the traceback still holds the failed batch's tensors.
    for ticket, request in left.items():
        yield from synthesise_batch(engine, {ticket: request})


def postprocess(take: RawTake, spoken: str, speed: float = 1.0) -> tuple[EncodedTake, Audio | None]:
    """The take for the store and, unless it is broken, the clip that a judge would get from there."""
    if take is None:
        return EncodedTake(Flag.TOO_LONG), None
    if isinstance(take, Exception):
        return EncodedTake(Flag.ERROR, error=describe(take)), None
    if not isinstance(take, Audio) or np.ndim(take.samples) != 1:
        return EncodedTake(Flag.ERROR, error=_NOT_AUDIO), None
    take = Audio(np.asarray(take.samples, np.float32), take.rate)
    # The checks expect an ordinary pace, so they get the take as if played slower or faster to match.
    flag = inspect_take(Audio(take.samples, round(take.rate / speed)), spoken)
    if flag in BROKEN:
        error = _NOT_NUMBERS if flag is Flag.NOT_FINITE else ""
        return EncodedTake(flag, error=error, raw_seconds=take.seconds), None
    audio = quantised(trim_and_level(take))
    return replace(EncodedTake.of(audio, flag), raw_seconds=take.seconds), join([audio], ())
