"""The terms of the models that besttake knows, as their makers state them. None of it is legal advice."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Licence:
    name: str
    use: Literal["commercial", "non-commercial", "unknown"]

    def __str__(self) -> str:
        return f"{self.name}, non-commercial" if self.use == "non-commercial" else self.name


UNKNOWN = Licence("unknown", "unknown")
CLEARED = Licence("cleared by the job", "commercial")
_WHISPERS = ("tiny", "base", "small", "medium", "large-v2", "large-v3")
_SOURCES = {
    Licence("Apache-2.0", "commercial"): (
        "FunAudioLLM/CosyVoice2-0.5B",
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        *(f"openai/whisper-{size}" for size in _WHISPERS),
        "openbmb/VoxCPM2",
        *(f"Qwen/Qwen3-ASR-{size}-hf" for size in ("0.6B", "1.7B")),
        *(f"Qwen/Qwen3-TTS-12Hz-{size}-Base" for size in ("0.6B", "1.7B")),
        "resemblyzer==0.1.4",
        "silma-ai/silma-tts",
        "speechbrain/spkrec-ecapa-voxceleb",
    ),
    Licence("MIT", "commercial"): (
        "charactr/vocos-mel-24khz",
        "openai/whisper-large-v3-turbo",
        "ResembleAI/chatterbox",
    ),
    Licence("CC-BY-4.0", "commercial"): ("SPRINGLab/F5-Hindi-24KHz",),
    Licence("CC-BY-NC", "non-commercial"): ("k2-fsa/OmniVoice",),
    Licence("CC-BY-NC-4.0", "non-commercial"): (
        "alien79/F5-TTS-italian",
        "AsmoKoskinen/F5-TTS_Finnish_Model",
        "hotstone228/F5-TTS-Russian",
        "hvoss-techfak/F5-TTS-German",
        "Jmica/F5TTS",
        "RASPIAUDIO/F5-French-MixedSpeakers-reduced",
        "SWivid/F5-TTS",
    ),
    Licence("CC0-1.0 on a CC-BY-NC-4.0 base", "non-commercial"): (
        "jpgallegoar/F5-Spanish",
        "RaivisDejus/F5-TTS-Latvian",
    ),
}
_BY_SOURCE = {source.lower(): licence for licence, sources in _SOURCES.items() for source in sources}


def licence_of(source: str) -> Licence:
    return _BY_SOURCE.get(source.lower(), UNKNOWN)
