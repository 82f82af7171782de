"""OmniVoice, by the k2-fsa team."""

import runpy
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pydantic import Field

from besttake.audio.sound import Audio, Samples
from besttake.engines.cloner import Cloner, ClonerOptions, Turn
from besttake.keys import content_key, seed_from
from besttake.models.custom_code import forbid_custom_code
from besttake.text.duration import spoken_seconds

# It fills the time that it is given, which it reckons from the slice's transcript. That may be wrong.
SHORTEST, LONGEST, LONGEST_EXTRA_S = 0.7, 1.6, 1.0


def _languages() -> dict[str, str]:
    """Its own table, read without importing the package. A code that is not in it would only be dropped."""
    table = runpy.run_path(str(distribution("omnivoice").locate_file("omnivoice/utils/lang_map.py")))
    standard_forms = {"ar": "arb", "jw": "jv", "mg": "plt", "ne": "npi", "or": "ory", "tl": "fil"}
    return {code: code for code in table["LANG_IDS"]} | standard_forms


class Options(ClonerOptions):
    steps: int = Field(default=32, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)
    temperature: float = Field(default=0.0, ge=0, le=2)
    """At 0 a seed still decides the order in which the tokens are filled in."""


class OmniVoice(Cloner[Options]):
    name = "omnivoice"
    options_type = Options
    source = "k2-fsa/OmniVoice"
    files = ("config.json", "tokenizer.json", "model.safetensors", "audio_tokenizer/model.safetensors")
    extras = ("*.json", "audio_tokenizer/*.json")
    languages = _languages()
    gpu_batch = 16

    @classmethod
    def needs_transcript(cls, options: Options) -> bool:
        return True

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

    def generate(self, turns: Sequence[Turn]) -> Sequence[Samples]:
        from omnivoice import OmniVoiceGenerationConfig

        config = OmniVoiceGenerationConfig(
            num_step=self.options.steps,
            guidance_scale=self.options.guidance,
            class_temperature=self.options.temperature,
            audio_chunk_threshold=max(turn.cap_s for turn in turns),  # Chunks are ours to cut.
        )
        predict = _seeded_by_row(self._model._predict_tokens_with_scoring, [turn.seed for turn in turns])
        with patch.object(self._model, "_predict_tokens_with_scoring", predict):
            return self._model.generate(
                [turn.text for turn in turns],
                self.language,
                voice_clone_prompt=[turn.prompt for turn in turns],
                duration=[self._seconds(turn) for turn in turns],
                generation_config=config,
            )

    def _seconds(self, turn: Turn) -> float:
        expected_s, prompt = spoken_seconds(turn.text), turn.prompt
        tokens = self._model._estimate_target_tokens(
            turn.text, prompt.ref_text, prompt.ref_audio_tokens.size(-1)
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
