"""OmniVoice's entry: its checkpoint, languages and options."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from besttake.engines.omnivoice.config import RATE, Options
from besttake.engines.omnivoice.languages import LANGUAGES
from besttake.engines.omnivoice.training import OmniVoiceJob
from besttake.engines.protocol import Engine
from besttake.engines.spec import EngineSpec
from besttake.models.licences import Licence
from besttake.models.weights import Pretrained, Weights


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
