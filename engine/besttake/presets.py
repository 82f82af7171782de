"""The models that a job gets unless it names its own."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    device: str
    engine: str
    speaker: str
    english_asr: str
    other_asr: str

    def asr(self, language: str) -> str:
        return self.english_asr if language == "en" else self.other_asr


PRESETS = {
    "cpu": Preset("cpu", "kokoro", "ge2e", english_asr="whisper-base", other_asr="whisper-small"),
    "gpu": Preset("cuda", "f5", "ecapa", english_asr="whisper-large-v3", other_asr="whisper-large-v3"),
}
