"""Qwen3-TTS, by Alibaba's Qwen team."""

import math
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

from pydantic import Field

from besttake.audio.sound import Audio, Samples
from besttake.engines.cloner import Cloner, ClonerOptions, Turn

TOKENS_PER_S = 12.5


class Options(ClonerOptions):
    transcript: bool = True
    """Without it, the model gets only an embedding of the slice."""
    temperature: float = Field(default=0.9, gt=0, le=2)
    top_p: float = Field(default=1.0, gt=0, le=1)


class Qwen3Tts(Cloner[Options]):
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
    gpu_batch = 16
    packages = (
        "qwen-tts==0.1.1",
        "accelerate==1.12.0",
        "einops",
        "librosa",
        "onnxruntime",
        "sox",
        "transformers==4.57.3",
    )

    def open(self, folder: Path) -> None:
        import torch
        from qwen_tts import Qwen3TTSModel

        dtype = torch.bfloat16 if self.device.startswith("cuda") else torch.float32
        self._model = Qwen3TTSModel.from_pretrained(str(folder), device_map=self.device, dtype=dtype)

    def prompt(self, audio: Audio, transcript: str) -> Any:
        (prompt,) = self._model.create_voice_clone_prompt(
            (audio.at_rate(self.rate).samples, self.rate), transcript, x_vector_only_mode=not transcript
        )
        return prompt

    def generate(self, turns: Sequence[Turn]) -> Sequence[Samples]:
        with patch("torch.multinomial", _row_by_row([turn.seed for turn in turns])):
            takes, _ = self._model.generate_voice_clone(
                [turn.text for turn in turns],
                self.language,
                voice_clone_prompt=[turn.prompt for turn in turns],
                max_new_tokens=math.ceil(TOKENS_PER_S * max(turn.cap_s for turn in turns)) + 2,
                temperature=self.options.temperature,
                top_p=self.options.top_p,
            )
        return takes


def _row_by_row(seeds: Sequence[int]) -> Callable[..., Any]:
    """In place of `torch.multinomial`, whose one generator would make a take depend on its whole batch."""
    import torch

    generators = [random.Random(seed) for seed in seeds]

    def draw(probabilities: Any, num_samples: int) -> Any:
        totals = probabilities.float().cumsum(dim=-1)
        shares = totals.new_tensor([[generator.uniform(1e-9, 1)] for generator in generators])
        return torch.searchsorted(totals, shares * totals[:, -1:])

    return draw
