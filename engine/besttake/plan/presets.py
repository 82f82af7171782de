"""The models that a job gets unless it names its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Preset:
    on_gpus: bool
    speakers: Sequence[str]
    english_asr: str
    other_asr: str
    usual_engines: Sequence[str]
    engines_by_language: Mapping[str, Sequence[str]] = field(default_factory=dict)
    quality: str = "distill-mos"
    weights: Mapping[str, str] = field(default_factory=dict)
    """By engine, the source that it gets in place of its own default."""
    limits: Mapping[str, int] = field(default_factory=dict)
    """By setting, the most that it is if the job leaves it to its default."""

    def asr(self, language: str) -> str:
        return self.english_asr if language == "en" else self.other_asr

    def engines(self, language: str) -> Sequence[str]:
        """A job gets the first that speaks the language and whose licence it allows."""
        return [*self.engines_by_language.get(language, ()), *self.usual_engines]


_CPU = Preset(False, ["ge2e"], "whisper-base", "whisper-small", ["kokoro"])
PRESETS = {
    "cpu": _CPU,
    "cpu-clone": replace(
        _CPU,
        usual_engines=["qwen3-tts"],
        weights={"qwen3-tts": "Qwen/Qwen3-TTS-12Hz-0.6B-Base"},
        limits={"takes": 4, "audition": 8},  # So that ten hours of speech fit in a night on eight cores.
    ),
    "gpu": Preset(
        True,
        ["ecapa", "campplus"],
        "whisper-large-v3-turbo",
        "whisper-large-v3-turbo",
        ["qwen3-tts", "voxcpm", "omnivoice"],
        {"de": ["voxcpm"], "ar": ["omnivoice"], "hi": ["omnivoice"]},
    ),
}
