"""From a judge's name, as a user writes it, to its spec."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from besttake.errors import InputError
from besttake.judges.asr import qwen3_asr
from besttake.judges.asr.whisper.spec import SIZES, WhisperSpec
from besttake.judges.protocol import JudgeSpec, Recogniser, SpeakerJudge
from besttake.judges.speaker.ecapa.spec import EcapaSpec
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.models.weights import check_source, could_be_source

SPEAKER_JUDGES: dict[str, Callable[..., JudgeSpec[SpeakerJudge]]] = {"ecapa": EcapaSpec, "ge2e": Ge2eSpec}
RECOGNISERS: dict[str, Callable[..., JudgeSpec[Recogniser]]] = {
    **{f"whisper-{size}": partial(WhisperSpec, source=f"openai/whisper-{size}") for size in SIZES},
    "qwen3-asr": qwen3_asr.configure,
}
"""Each takes a language, and a source if not its own."""


def speaker_spec(choice: str) -> JudgeSpec[SpeakerJudge]:
    """`NAME`, `NAME:SOURCE`, or the hub name or folder of a SpeechBrain model."""
    name, _, source = choice.partition(":")
    if name in SPEAKER_JUDGES:
        if not source:
            return SPEAKER_JUDGES[name]()
        check_source(source)
        return SPEAKER_JUDGES[name](source)
    if could_be_source(choice):
        return EcapaSpec(choice)
    raise InputError(
        f"No speaker judge {choice!r}. Choose from: {', '.join(SPEAKER_JUDGES)}, a hub name or a folder."
    )


def recogniser_spec(choice: str, language: str) -> JudgeSpec[Recogniser]:
    """`NAME`, `NAME:SOURCE`, or the hub name or folder of any Whisper."""
    name, _, source = choice.partition(":")
    if name in RECOGNISERS:
        if not source:
            return RECOGNISERS[name](language)
        check_source(source)
        return RECOGNISERS[name](language, source=source)
    if could_be_source(choice) and "qwen3-asr" in Path(choice).name.lower():
        return qwen3_asr.configure(language, choice)
    if could_be_source(choice):
        return WhisperSpec(language, choice)
    raise InputError(
        f"No recogniser named {choice!r}. Choose from: {', '.join(RECOGNISERS)}, a hub name or a folder."
    )
