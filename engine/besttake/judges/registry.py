"""From a judge's name, as a user writes it, to its spec. docs/plugins.md shows how to add one."""

from pathlib import Path
from typing import Any, TypeVar

from besttake.errors import InputError
from besttake.judges.protocol import JudgeSpec, QualityJudgeSpec, RecogniserSpec, SpeakerJudgeSpec
from besttake.judges.speaker.fbank.spec import names_onnx_model
from besttake.models.registry import Registry
from besttake.models.weights import could_be_source

S = TypeVar("S", bound=JudgeSpec[Any])
NO_JUDGE = "none"

JUDGES: Registry[JudgeSpec[Any]] = Registry(
    "judge",
    "besttake.judges",
    (SpeakerJudgeSpec, RecogniserSpec, QualityJudgeSpec),
    {
        "ecapa": "besttake.judges.speaker.ecapa.spec:EcapaSpec",
        "ge2e": "besttake.judges.speaker.ge2e.spec:Ge2eSpec",
        "campplus": "besttake.judges.speaker.fbank.spec:CamPlusPlusSpec",
        "wespeaker": "besttake.judges.speaker.fbank.spec:WeSpeakerSpec",
        "onnx": "besttake.judges.speaker.fbank.spec:FbankSpec",
        **{
            f"whisper-{size}": "besttake.judges.asr.whisper.spec:WhisperSpec"
            for size in ("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo")
        },
        "qwen3-asr": "besttake.judges.asr.qwen3_asr:Qwen3AsrSpec",
        "distill-mos": "besttake.judges.quality.distill_mos.spec:DistillMosSpec",
        "dnsmos": "besttake.judges.quality.dnsmos.spec:DnsMosSpec",
    },
)


def speaker_spec(choice: str) -> SpeakerJudgeSpec:
    """`NAME`, `NAME:SOURCE`, an ONNX model, or the hub name or folder of a SpeechBrain model."""
    if choice.partition(":")[0] not in JUDGES and names_onnx_model(choice):
        choice = f"onnx:{choice}"
    return _configure(SpeakerJudgeSpec, "speaker judge", choice, "", for_bare_source="ecapa")


def recogniser_spec(choice: str, language: str) -> RecogniserSpec:
    """`NAME`, `NAME:SOURCE`, or the hub name or folder of any Whisper or Qwen3-ASR."""
    family = "qwen3-asr" if "qwen3-asr" in Path(choice).name.lower() else "whisper-small"
    return _configure(RecogniserSpec, "recogniser named", choice, language, for_bare_source=family)


def quality_spec(choice: str) -> QualityJudgeSpec | None:
    """`NAME`, `NAME:SOURCE`, or `none`."""
    if choice == NO_JUDGE:
        return None
    return _configure(QualityJudgeSpec, "quality judge", choice, "", for_bare_source=None)


def any_judge_spec(choice: str, language: str) -> JudgeSpec[Any]:
    """A judge of any kind. A bare source is a speaker model, unless its name is a recogniser's."""
    name, _, source = choice.partition(":")
    if name in JUDGES:
        spec_type = JUDGES[name]
        return spec_type.configure(name, source, language if issubclass(spec_type, RecogniserSpec) else "")
    if not (could_be_source(choice) or names_onnx_model(choice)):
        raise InputError(f"No judge named {choice!r}. Choose from: {', '.join(JUDGES.usable())}.")
    is_recogniser = any(family in Path(choice).name.lower() for family in ("whisper", "qwen3-asr"))
    return recogniser_spec(choice, language) if is_recogniser else speaker_spec(choice)


def _configure(base: type[S], noun: str, choice: str, language: str, for_bare_source: str | None) -> S:
    name, _, source = choice.partition(":")
    if for_bare_source and name not in JUDGES and could_be_source(choice):
        name, source = for_bare_source, choice
    if name in JUDGES and issubclass(spec_type := JUDGES[name], base):
        return spec_type.configure(name, source, language)
    names = ", ".join(name for name, each in JUDGES.usable().items() if issubclass(each, base))
    others = "a hub name or a folder" if for_bare_source else f"or {NO_JUDGE}"
    raise InputError(f"No {noun} {choice!r}. Choose from: {names}, {others}.")
