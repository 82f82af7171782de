"""One device's models, and the work done with them. It lives in a process of its own."""

import gc
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, cast

from cachetools import LRUCache

from besttake.audio.edit import tidy
from besttake.audio.encode import from_bytes
from besttake.audio.sound import Audio
from besttake.devices import free_bytes, release_memory
from besttake.engines.protocol import BatchEngine, EngineSpec, Reference, Request
from besttake.errors import (
    BesttakeError,
    ModelError,
    NoRoomError,
    WorkerDiedError,
    describe,
    first_line,
    is_out_of_memory,
)
from besttake.judges.inspection import inspect_take
from besttake.takes import BROKEN, Flag
from besttake.weights import Spec, Weights
from besttake.workers.messages import Cue, MadeTake, StoredClip, Wanted

REFERENCE_BYTES = 256 << 20
FINISHING_THREADS = 2
# After one of these, every call on the device fails until the process ends.
_DEVICE_FAULTS = ("CUDA error", "CUBLAS_STATUS", "CUDNN_STATUS", "cuFFT error")


class Worker:
    """Holds each model in a slot, which the coordinator names."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._models: dict[str, tuple[Spec[Any], Any]] = {}
        self._references: LRUCache[str, Audio] = LRUCache(REFERENCE_BYTES, lambda audio: audio.samples.nbytes)
        self._finishers = ThreadPoolExecutor(FINISHING_THREADS)

    def call(self, method: str, *arguments: Any) -> Any:
        """The way in. A failure that nobody foresaw ends the worker, and a fresh one tries again."""
        try:
            return getattr(self, method)(*arguments)
        except (BesttakeError, WorkerDiedError):
            raise
        except Exception as error:
            raise WorkerDiedError(describe(error)) from error

    def free_bytes(self) -> int:
        return free_bytes(self.device)

    def load(self, slot: str, spec: Spec[Any], weights: Sequence[Weights], kept: Collection[str]) -> None:
        """Slots that are not `kept` are emptied first."""
        for name in list(self._models):
            if name not in kept or (name == slot and self._models[name][0] != spec):
                del self._models[name]
                gc.collect()
        release_memory(self.device)
        if slot in self._models:
            return
        try:
            if self.device.startswith("cuda:"):
                import torch

                # Otherwise every worker would also take some of the first card's memory.
                torch.cuda.set_device(self.device)
            self._models[slot] = spec, spec.load(weights, self.device)
        except (BesttakeError, WorkerDiedError):
            raise
        except Exception as error:  # Every library has its own exceptions for a file that it cannot use.
            if is_out_of_memory(error):
                raise NoRoomError(
                    f"{spec.name} does not fit on {self.device}. Free some memory, or change --device."
                ) from error
            folders = " or ".join(str(each.folder) for each in weights)
            raise ModelError(
                f"{spec.name} did not load on {self.device} ({first_line(error)[:160]}). "
                f"If the files in {folders} are damaged, remove them and repeat the command."
            ) from error

    def speak(self, slot: str, cues: Sequence[Cue], sent: Mapping[str, Audio]) -> list[MadeTake] | Wanted:
        needed = {key for cue in cues for key in (cue.slice_key, cue.voice_key) if key}
        audio = {key: self._references[key] for key in needed if key in self._references} | dict(sent)
        if needed - audio.keys():
            return Wanted(frozenset(needed - audio.keys()))
        self._references.update(sent)
        spec, engine = self._models[slot]
        if cast(EngineSpec, spec).requirements:
            release_memory(self.device)
        return self._speak(engine, [_request(cue, audio) for cue in cues])

    def compare(self, slot: str, clips: Sequence[Audio | StoredClip]) -> list[bytes]:
        embeddings = self._judge(slot, self._models[slot][1].embed, _decode(clips))
        return [each.astype("<f4").tobytes() for each in embeddings]

    def hear(self, slot: str, clips: Sequence[Audio | StoredClip], language: str | None) -> list[bytes]:
        transcribe = partial(self._models[slot][1].transcribe, language=language)
        return [text.encode() for text in self._judge(slot, transcribe, _decode(clips))]

    def mark(self, slot: str, flacs: Sequence[bytes]) -> list[MadeTake]:
        return [MadeTake.of(self._models[slot][1].embed(from_bytes(flac))) for flac in flacs]

    def _speak(self, engine: BatchEngine, requests: Sequence[Request]) -> list[MadeTake]:
        try:
            # A take is checked, trimmed and encoded while the device gets on with the next ones.
            takes = zip(engine.speak(requests), requests, strict=True)
            return list(self._finishers.map(lambda take: _finish(*take), takes))
        except (BesttakeError, WorkerDiedError):
            raise
        except Exception as error:  # One line that trips the engine must not end the night's run.
            if any(sign in str(error) for sign in _DEVICE_FAULTS):
                raise
            if len(requests) == 1:
                return [MadeTake(Flag.ERROR, error=describe(error))]
        return [made for request in requests for made in self._speak(engine, [request])]

    def _judge(self, slot: str, judge: Callable[[list[Audio]], list[Any]], clips: list[Audio]) -> list[Any]:
        """In halves, if memory runs out."""
        try:
            return judge(clips)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            if len(clips) == 1:
                raise NoRoomError(
                    f"{self._models[slot][0].name} ran out of memory on {self.device} with a single clip. "
                    "Finished takes are kept: free some memory, or change --device."
                ) from error
        # Not in the handler, where the traceback still holds the failed batch's tensors.
        middle = len(clips) // 2
        return self._judge(slot, judge, clips[:middle]) + self._judge(slot, judge, clips[middle:])


def _request(cue: Cue, audio: Mapping[str, Audio]) -> Request:
    voice = Reference(cue.voice_key, audio[cue.voice_key]) if cue.voice_key else None
    return Request(
        cue.spoken, cue.seed, Reference(cue.slice_key, audio[cue.slice_key], cue.transcript), voice
    )


def _finish(audio: Audio | None, request: Request) -> MadeTake:
    if audio is None:
        return MadeTake(Flag.TOO_LONG)
    flag = inspect_take(audio, request.spoken)
    if flag is Flag.NOT_FINITE:
        return MadeTake(
            flag, error="its samples are not numbers; try a higher precision, or check the weights"
        )
    return MadeTake(flag) if flag in BROKEN else MadeTake.of(tidy(audio), flag)


def _decode(clips: Sequence[Audio | StoredClip]) -> list[Audio]:
    return [clip.decode() if isinstance(clip, StoredClip) else clip for clip in clips]
