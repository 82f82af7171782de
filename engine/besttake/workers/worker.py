"""One device's models, and the work done with them. It lives in a process of its own."""

import gc
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from cachetools import LRUCache

from besttake.audio.edit import tidy
from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio
from besttake.engines.protocol import Reference, Request
from besttake.errors import BesttakeError, ModelError, first_line, is_out_of_memory
from besttake.judges.inspection import inspect_take
from besttake.takes import BROKEN, Flag
from besttake.weights import Spec, Weights
from besttake.workers.messages import Cue, MadeTake, StoredClip, Wanted, WorkerDiedError

REFERENCE_BYTES = 256 << 20
FINISHING_THREADS = 2
# After one of these, every call on the device fails until the process ends.
_DEVICE_FAULTS = ("CUDA error", "CUBLAS_STATUS", "CUDNN_STATUS", "cuFFT error")


class Worker:
    """Holds one model for each stage (speak, compare and hear), which bounds its memory."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._models: dict[str, tuple[Spec[Any], Any]] = {}
        self._references: LRUCache[str, Audio] = LRUCache(REFERENCE_BYTES, lambda audio: audio.samples.nbytes)
        self._finishers = ThreadPoolExecutor(FINISHING_THREADS)

    def call(self, method: str, *arguments: Any) -> Any:
        """The way in. A failure that nobody foresaw ends the worker, and a fresh one tries again."""
        try:
            return getattr(self, method)(*arguments)
        except BesttakeError:
            raise
        except Exception as error:
            raise WorkerDiedError(_describe(error)) from error

    def load(self, stage: str, spec: Spec[Any], weights: Sequence[Weights]) -> None:
        if stage in self._models:
            if self._models[stage][0] == spec:
                return
            del self._models[stage]
            gc.collect()
        try:
            if self.device.startswith("cuda:"):
                import torch

                # Otherwise every worker would also take some of the first card's memory.
                torch.cuda.set_device(self.device)
            self._models[stage] = spec, spec.load(weights, self.device)
        except BesttakeError:
            raise
        except Exception as error:  # Every library has its own exceptions for a file that it cannot use.
            if is_out_of_memory(error):
                raise ModelError(
                    f"{spec.name} does not fit on {self.device}. Free some memory, or change --device."
                ) from error
            folders = " or ".join(str(each.folder) for each in weights)
            raise ModelError(
                f"{spec.name} did not load on {self.device} ({first_line(error)[:160]}). "
                f"If the files in {folders} are damaged, remove them and repeat the command."
            ) from error

    def speak(self, cues: Sequence[Cue], sent: Mapping[str, Audio]) -> list[MadeTake] | Wanted:
        needed = {key for cue in cues for key in (cue.slice_key, cue.voice_key) if key}
        audio = {key: self._references[key] for key in needed if key in self._references} | dict(sent)
        if needed - audio.keys():
            return Wanted(frozenset(needed - audio.keys()))
        self._references.update(sent)
        return self._speak([_request(cue, audio) for cue in cues])

    def compare(self, clips: Sequence[Audio | StoredClip]) -> list[bytes]:
        embeddings = _in_halves_if_need_be(self._models["compare"][1].embed, _decode(clips))
        return [each.astype("<f4").tobytes() for each in embeddings]

    def hear(self, clips: Sequence[Audio | StoredClip], language: str | None) -> list[bytes]:
        transcribe = partial(self._models["hear"][1].transcribe, language=language)
        return [text.encode() for text in _in_halves_if_need_be(transcribe, _decode(clips))]

    def _speak(self, requests: Sequence[Request]) -> list[MadeTake]:
        try:
            # A take is checked, trimmed and encoded while the device gets on with the next ones.
            takes = zip(self._models["speak"][1].speak(requests), requests, strict=True)
            return list(self._finishers.map(lambda take: _finish(*take), takes))
        except BesttakeError:
            raise
        except Exception as error:  # One line that trips the engine must not end the night's run.
            if any(sign in str(error) for sign in _DEVICE_FAULTS):
                raise
            if len(requests) == 1:
                return [MadeTake(Flag.ERROR, error=_describe(error))]
        return [made for request in requests for made in self._speak([request])]


def _in_halves_if_need_be(judge: Callable[[list[Audio]], list[Any]], clips: list[Audio]) -> list[Any]:
    try:
        return judge(clips)
    except (RuntimeError, MemoryError) as error:
        if len(clips) == 1 or not is_out_of_memory(error):
            raise
    # Not in the handler, where the traceback still holds the failed batch's tensors.
    middle = len(clips) // 2
    return _in_halves_if_need_be(judge, clips[:middle]) + _in_halves_if_need_be(judge, clips[middle:])


def _request(cue: Cue, audio: Mapping[str, Audio]) -> Request:
    voice = Reference(cue.voice_key, audio[cue.voice_key]) if cue.voice_key else None
    return Request(
        cue.spoken, cue.seed, Reference(cue.slice_key, audio[cue.slice_key], cue.transcript), voice
    )


def _finish(audio: Audio, request: Request) -> MadeTake:
    flag = inspect_take(audio, request.spoken)
    if flag is Flag.NOT_FINITE:
        return MadeTake(
            flag, error="its samples are not numbers; try a higher precision, or check the weights"
        )
    return MadeTake(flag, None if flag in BROKEN else to_bytes(tidy(audio), "FLAC"))


def _decode(clips: Sequence[Audio | StoredClip]) -> list[Audio]:
    return [clip.decode() if isinstance(clip, StoredClip) else clip for clip in clips]


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {first_line(error)[:160]}"
