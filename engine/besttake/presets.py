"""The models that a job gets unless it names its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    on_gpus: bool
    engine: str
    speaker: str
    english_asr: str
    other_asr: str

    def asr(self, language: str) -> str:
        return self.english_asr if language == "en" else self.other_asr


LIGHT_MODELS = frozenset({"kokoro", "ge2e", "whisper-tiny", "whisper-base", "whisper-small"})
"""Small enough for each core to have its own copy."""

PRESETS = {
    "cpu": Preset(False, "kokoro", "ge2e", english_asr="whisper-base", other_asr="whisper-small"),
    "gpu": Preset(True, "f5", "ecapa", english_asr="whisper-large-v3", other_asr="whisper-large-v3"),
}
