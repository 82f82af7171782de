"""Which Qwen3-TTS, and how it samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from besttake.engines.cloner import ClonerOptions, CloningModel
from besttake.engines.cloner_spec import CloningSpec
from besttake.engines.protocol import Engine
from besttake.engines.qwen3_tts.config import GenerationConfig, read_config
from besttake.models.weights import Weights

GPU_SLOTS = 512
CPU_SLOTS = 16
"""Few, since a kill loses all the takes that are under way."""


class Options(ClonerOptions):
    transcript: bool = True
    """Without it, the model gets only an embedding of the slice."""
    temperature: float | None = Field(default=None, gt=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    """These two are the checkpoint's unless they are set, and apply to the first code of each frame."""


class Qwen3Tts(CloningModel[Options]):
    name = "qwen3-tts"
    options_type = Options
    source = "Qwen/Qwen3-TTS-12Hz-1.7B-Base"
    files = (
        "config.json",
        "generation_config.json",
        "model.safetensors",
        "speech_tokenizer/model.safetensors",
    )
    extras = ("*.json", "merges.txt", "speech_tokenizer/*.json")
    languages: ClassVar = {
        "de": "German",
        "en": "English",
        "es": "Spanish",
        "fr": "French",
        "it": "Italian",
        "ja": "Japanese",
        "ko": "Korean",
        "pt": "Portuguese",
        "ru": "Russian",
        "zh": "Chinese",
    }
    # Another script can keep it from ever stopping.
    scripts = ("Latin", "Greek", "Cyrillic", "Han", "Hiragana", "Katakana", "Hangul")


@dataclass(frozen=True)
class Qwen3Spec(CloningSpec):
    language: str = field(compare=False)
    """Only checked, so that all languages share one loaded model."""
    options: Options

    requirements = None

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        chosen = self._generation(weights[0].folder) if weights else self.options
        return {**super().settings(weights), "temperature": chosen.temperature, "top_p": chosen.top_p}

    def batch_size(self, device: str) -> int:
        return GPU_SLOTS if device.startswith("cuda") else CPU_SLOTS

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        from besttake.engines.qwen3_tts.engine import Qwen3Engine

        folder = weights[0].folder
        return Qwen3Engine(folder, device, self._generation(folder), self.options.transcript)

    def _generation(self, folder: Path) -> GenerationConfig:
        chosen = self.options.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        return read_config(GenerationConfig, folder / "generation_config.json").model_copy(update=chosen)


def configure(language: str, options: Options) -> Qwen3Spec:
    return Qwen3Spec(Qwen3Tts, language, options)
