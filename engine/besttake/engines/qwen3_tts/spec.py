"""Qwen3-TTS's entry: its checkpoints, languages and sampling options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from besttake.engines.protocol import Engine
from besttake.engines.qwen3_tts.config import LANGUAGE_NAMES, RATE, SCRIPTS, GenerationConfig, read_config
from besttake.engines.spec import EngineOptions, EngineSpec
from besttake.models.licences import APACHE_2
from besttake.models.weights import Pretrained, Weights

EMBEDDING_ONLY = "no-transcript"
GPU_SLOTS = 512
CPU_SLOTS = 48
"""More would gain little, and a kill loses all the takes that are under way."""


class Options(EngineOptions):
    transcript: bool | None = None
    """Without it, the model gets only an embedding of the slice. If unset, both compete across languages."""
    temperature: float | None = Field(default=None, gt=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    """These two are the checkpoint's unless they are set, and apply to the first code of each frame."""


@dataclass(frozen=True)
class Qwen3Spec(EngineSpec):
    language: str = field(compare=False)
    """Only checked, so that all languages share one loaded model."""

    options_type = Options
    pretrained = (
        Pretrained(
            "Qwen/Qwen3-TTS-12Hz-1.7B-Base",
            APACHE_2,
            "fd4b254389122332181a7c3db7f27e918eec64e3",
            {"model.safetensors": 3_857_413_744, "speech_tokenizer/model.safetensors": 682_293_092},
            parameters=2099e6,
        ),
        Pretrained(
            "Qwen/Qwen3-TTS-12Hz-0.6B-Base",
            APACHE_2,
            "5d83992436eae1d760afd27aff78a71d676296fc",
            {"model.safetensors": 1_829_344_272, "speech_tokenizer/model.safetensors": 682_293_092},
            parameters=1085e6,
        ),
    )
    required_files = (
        "config.json",
        "generation_config.json",
        "model.safetensors",
        "speech_tokenizer/model.safetensors",
    )
    extra_files = ("*.json", "merges.txt", "speech_tokenizer/*.json")
    expected_files = ("vocab.json", "merges.txt", "tokenizer_config.json", "speech_tokenizer/config.json")
    languages = LANGUAGE_NAMES
    rate = RATE
    packages = ("transformers",)
    scripts = SCRIPTS

    @property
    def needs_transcript(self) -> bool:
        return self.options.transcript is not False

    @property
    def cross_lingual_variants(self) -> Sequence[str]:
        """Continuing the slice keeps more of the voice, but carries its accent into the other language."""
        return ("", EMBEDDING_ONLY) if self.options.transcript is None else ()

    def uses_transcript(self, variant: str) -> bool:
        return self.needs_transcript and variant != EMBEDDING_ONLY

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        chosen = self._generation(weights[0].folder) if weights else self.options
        sampling = {"temperature": chosen.temperature, "top_p": chosen.top_p}
        return {**super().settings(weights), "transcript": self.needs_transcript, **sampling}

    def batch_size(self, device: str) -> int:
        return GPU_SLOTS if device.startswith("cuda") else CPU_SLOTS

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        from besttake.engines.continuous.engine import ContinuousEngine
        from besttake.engines.qwen3_tts.model import Qwen3Model

        folder = weights[0].folder
        return ContinuousEngine(Qwen3Model(folder, device, self._generation(folder), self.needs_transcript))

    def _generation(self, folder: Path) -> GenerationConfig:
        chosen = self.options.model_dump(include={"temperature", "top_p"}, exclude_none=True)
        return read_config(GenerationConfig, folder / "generation_config.json").model_copy(update=chosen)
