"""OmniVoice's entry, and the calls into its package."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pydantic import Field

from besttake.audio.sound import Audio, Samples
from besttake.engines.omnivoice.languages import LANGUAGES
from besttake.engines.omnivoice.training import OmniVoiceJob
from besttake.engines.spec import EngineOptions
from besttake.engines.wrapper import PreparedRequest, Wrapper, WrapperSpec
from besttake.keys import content_key, seed_from
from besttake.models.custom_code import forbid_custom_code
from besttake.models.licences import Licence
from besttake.models.weights import Pretrained
from besttake.text.duration import spoken_seconds

# It fills the time that it is given, which it estimates from the slice's transcript. That may be wrong.
SHORTEST, LONGEST, LONGEST_EXTRA_S = 0.7, 1.6, 1.0


class Options(EngineOptions):
    steps: int = Field(default=32, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)
    temperature: float = Field(default=0.0, ge=0, le=2)
    """At 0 a seed still decides the order in which the tokens are filled in."""


class OmniVoice(Wrapper[Options]):
    def open(self, folder: Path) -> None:
        import omnivoice
        import torch

        forbid_custom_code(folder)
        dtype = torch.float16 if self.device.startswith("cuda") else torch.float32
        self._model = omnivoice.OmniVoice.from_pretrained(str(folder), device_map=self.device, dtype=dtype)

    def prompt(self, audio: Audio, transcript: str) -> Any:
        # An empty transcript stays a string. For `None` it would download a Whisper.
        return self._model.create_voice_clone_prompt(
            (audio.at_rate(self.rate).samples, self.rate), transcript
        )

    def generate(self, requests: Sequence[PreparedRequest]) -> Sequence[Samples]:
        from omnivoice import OmniVoiceGenerationConfig

        config = OmniVoiceGenerationConfig(
            num_step=self.options.steps,
            guidance_scale=self.options.guidance,
            class_temperature=self.options.temperature,
            audio_chunk_threshold=max(request.cap_s for request in requests),  # Chunks are ours to cut.
        )
        predict = _seeded_by_row(
            self._model._predict_tokens_with_scoring, [request.seed for request in requests]
        )
        with patch.object(self._model, "_predict_tokens_with_scoring", predict):
            return self._model.generate(
                [request.text for request in requests],
                LANGUAGES.get(self.language, self.language),
                voice_clone_prompt=[request.prompt for request in requests],
                duration=[self._seconds(request) for request in requests],
                generation_config=config,
            )

    def _seconds(self, request: PreparedRequest) -> float:
        expected_s, prompt = spoken_seconds(request.text), request.prompt
        tokens = self._model._estimate_target_tokens(
            request.text, prompt.ref_text, prompt.ref_audio_tokens.size(-1)
        )
        own_s = tokens / self._model.audio_tokenizer.config.frame_rate
        return min(max(own_s, SHORTEST * expected_s), LONGEST * expected_s + LONGEST_EXTRA_S)


def _seeded_by_row(predict: Callable[..., Any], seeds: Sequence[int]) -> Callable[..., Any]:
    """Each step's draws for a take follow this call. Seeding here frees the take from its batch."""
    import torch

    steps: Counter[int] = Counter()

    def seeded(logits: Any, *others: Any) -> Any:
        row = logits.storage_offset() // logits.stride(0)  # They are a view of the whole batch's.
        steps[row] += 1
        torch.manual_seed(seed_from(content_key(seeds[row], steps[row])))
        return predict(logits, *others)

    return seeded


class OmniVoiceSpec(WrapperSpec):
    engine_type = OmniVoice
    options_type = Options
    training = OmniVoiceJob
    pretrained = (
        Pretrained(
            "k2-fsa/OmniVoice",
            Licence("CC-BY-NC", "non-commercial"),
            "c5fdb5ccb189668d56333f77ba2629f4cd7535f4",
        ),
    )
    required_files = (
        "config.json",
        "tokenizer.json",
        "model.safetensors",
        "audio_tokenizer/model.safetensors",
    )
    extra_files = ("*.json", "audio_tokenizer/*.json")
    languages = LANGUAGES
    gpu_batch = 16
    requirements = Path(__file__).with_name("omnivoice.txt")
    dependencies = ("omnivoice==0.2.1", "accelerate", "librosa", "peft", "pydub", "transformers==5.24.1")

    @property
    def needs_transcript(self) -> bool:
        return True
