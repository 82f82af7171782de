"""The models that a job gets unless it names its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Preset:
    on_gpus: bool
    speakers: Sequence[str]
    english_asr: str
    other_asr: str
    usual_engines: Sequence[str]
    engines_by_language: Mapping[str, Sequence[str]] = field(default_factory=dict)
    quality: str = "distill-mos"

    def asr(self, language: str) -> str:
        return self.english_asr if language == "en" else self.other_asr

    def engines(self, language: str) -> Sequence[str]:
        """A job gets the first that speaks the language and whose licence it allows."""
        return [*self.engines_by_language.get(language, ()), *self.usual_engines]


PRESETS = {
    "cpu": Preset(False, ["ge2e"], "whisper-base", "whisper-small", ["kokoro"]),
    "gpu": Preset(
        True,
        ["ecapa", "campplus"],
        "whisper-large-v3",
        "whisper-large-v3",
        ["qwen3-tts", "voxcpm", "omnivoice"],
        {"de": ["voxcpm"], "ar": ["omnivoice"], "hi": ["omnivoice"]},
    ),
}
