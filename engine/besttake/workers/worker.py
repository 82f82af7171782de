"""One device's models, each loaded when it is first needed."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from besttake.audio.edit import tidy
from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio
from besttake.engines.protocol import Engine, EngineSpec, Request
from besttake.errors import BesttakeError, ModelError, first_line
from besttake.judges.inspection import inspect_take
from besttake.judges.protocol import Embedding, JudgeSpec, Recogniser, SpeakerJudge
from besttake.takes import BROKEN, Flag


@dataclass(frozen=True)
class MadeTake:
    flag: Flag | None
    flac: bytes | None = None
    """Tidied, and absent if the take is broken."""
    error: str = ""


class Worker:
    """Holds one engine, one speaker model and one recogniser at a time, which bounds its memory."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._loaded: dict[str, tuple[object, Any]] = {}

    def speak(self, spec: EngineSpec, requests: Sequence[Request]) -> list[MadeTake]:
        engine: Engine = self._model("engine", spec)
        try:
            clips = engine.speak(requests)
        except BesttakeError:
            raise
        except Exception as error:  # One line that trips the engine must not end the night's run.
            if len(requests) == 1:
                return [MadeTake(Flag.ERROR, error=f"{type(error).__name__}: {first_line(error)}")]
            return [made for request in requests for made in self.speak(spec, [request])]
        return [_finish(clip, request) for clip, request in zip(clips, requests, strict=True)]

    def embed(self, spec: JudgeSpec[SpeakerJudge], clips: Sequence[Audio]) -> list[Embedding]:
        return self._model("speaker", spec).embed(clips)

    def transcribe(
        self, spec: JudgeSpec[Recogniser], clips: Sequence[Audio], language: str | None
    ) -> list[str]:
        return self._model("recogniser", spec).transcribe(clips, language)

    def _model(self, role: str, spec: EngineSpec | JudgeSpec[Any]) -> Any:
        if role in self._loaded and self._loaded[role][0] != spec:
            del self._loaded[role]
            gc.collect()
        if role not in self._loaded:
            try:
                self._loaded[role] = spec, spec.load(self.device)
            except BesttakeError:
                raise
            except Exception as error:  # Every library has its own exceptions for a file that it cannot use.
                raise ModelError(
                    f"{spec.name} did not load on {self.device} ({first_line(error)[:160]}). "
                    f"If the files in {_folders(spec)} are damaged, remove them and repeat the command."
                ) from error
        return self._loaded[role][1]


def _finish(audio: Audio, request: Request) -> MadeTake:
    flag = inspect_take(audio, request.spoken)
    if flag is Flag.NOT_FINITE:
        return MadeTake(
            flag, error="its samples are not numbers; try a higher precision, or check the weights"
        )
    return MadeTake(flag, None if flag in BROKEN else to_bytes(tidy(audio), "FLAC"))


def _folders(spec: EngineSpec | JudgeSpec[Any]) -> str:
    fetched = spec.fetch()
    return " or ".join(
        str(weights.folder) for weights in (fetched if isinstance(fetched, Sequence) else [fetched])
    )
