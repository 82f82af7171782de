"""OmniVoice's entry: its checkpoint, languages and options."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import Field

from besttake.engines.omnivoice.languages import LANGUAGES
from besttake.engines.omnivoice.training import OmniVoiceJob
from besttake.engines.protocol import Engine
from besttake.engines.spec import EngineOptions, EngineSpec
from besttake.models.licences import Licence
from besttake.models.weights import Pretrained, Weights

RATE = 24_000


class Options(EngineOptions):
    steps: int = Field(default=32, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)
    temperature: float = Field(default=0.0, ge=0, le=2)
    """At 0 a seed still decides the order in which the tokens are filled in."""


@dataclass(frozen=True)
class OmniVoiceSpec(EngineSpec):
    language: str = field(compare=False)
    """Languages that have the same weights share one loaded model."""

    options_type = Options
    training = OmniVoiceJob
    pretrained = (
        Pretrained(
            "k2-fsa/OmniVoice",
            Licence("CC-BY-NC", "non-commercial"),
            "c5fdb5ccb189668d56333f77ba2629f4cd7535f4",
            {"model.safetensors": 2_450_344_112, "audio_tokenizer/model.safetensors": 805_665_628},
            parameters=814e6,
        ),
    )
    required_files = (
        "config.json",
        "tokenizer.json",
        "model.safetensors",
        "audio_tokenizer/model.safetensors",
    )
    extra_files = ("*.json", "audio_tokenizer/*.json")
    expected_files = ("tokenizer_config.json", "audio_tokenizer/config.json")
    languages = LANGUAGES
    rate = RATE
    packages = ("transformers",)
    gpu_batch = 64

    @property
    def needs_transcript(self) -> bool:
        return True

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        from besttake.engines.omnivoice.engine import OmniVoiceEngine

        return OmniVoiceEngine(self.name, weights[0].folder, device, self.options)
