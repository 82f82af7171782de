"""From a judge's name, as a user writes it, to its spec."""

from collections.abc import Callable
from functools import partial

from besttake.errors import InputError
from besttake.judges.ecapa import EcapaSpec
from besttake.judges.ge2e.spec import Ge2eSpec
from besttake.judges.protocol import Recogniser, SpeakerJudge
from besttake.judges.whisper.spec import SIZES, WhisperSpec
from besttake.weights import Spec, check_source, could_be_source

SPEAKER_JUDGES: dict[str, Callable[..., Spec[SpeakerJudge]]] = {"ecapa": EcapaSpec, "ge2e": Ge2eSpec}
RECOGNISERS: dict[str, Callable[[str], Spec[Recogniser]]] = {
    f"whisper-{size}": partial(WhisperSpec, f"openai/whisper-{size}") for size in SIZES
}


def speaker_spec(choice: str) -> Spec[SpeakerJudge]:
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


def recogniser_spec(choice: str, language: str) -> Spec[Recogniser]:
    """A name such as `whisper-small`, or the hub name or folder of any Whisper."""
    if choice in RECOGNISERS:
        return RECOGNISERS[choice](language)
    if could_be_source(choice):
        return WhisperSpec(choice, language)
    raise InputError(
        f"No recogniser named {choice!r}. Choose from: {', '.join(RECOGNISERS)}, a hub name or a folder."
    )
