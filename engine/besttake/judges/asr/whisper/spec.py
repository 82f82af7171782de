"""Which Whisper, and whether it knows the job's language."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from besttake.errors import InputError
from besttake.judges.protocol import Recogniser
from besttake.models.weights import Files, Weights

SIZES = ("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo")
_FILES = ("config.json", "generation_config.json", "model.safetensors")
_EXTRAS = ("*processor_config.json", "tokenizer*.json", "*tokens*.json", "vocab.json", "merges.txt")


def batch_size(device: str) -> int:
    # On a CPU the encoder takes most of the time, and a batch would only need more memory.
    return 1 if device == "cpu" else 64


@dataclass(frozen=True)
class _WhisperFiles(Files):
    """Only the files can tell which languages a Whisper knows."""

    language: str = "en"

    def fetch(self) -> Weights:
        weights = super().fetch()
        known = json.loads((weights.folder / "generation_config.json").read_bytes()).get("lang_to_id")
        if f"<|{self.language}|>" not in (known or ["<|en|>"]):
            raise InputError(
                f"{self.source} does not know the language {self.language!r}. "
                "Check the code, or name a multilingual Whisper with --asr."
            )
        return weights


@dataclass(frozen=True)
class WhisperSpec:
    language: str = field(compare=False)
    """Only checked, so that two languages share one loaded model."""
    source: str

    rate: ClassVar[None] = None

    @property
    def name(self) -> str:
        return Path(self.source).name

    @property
    def files(self) -> Sequence[Files]:
        return [_WhisperFiles(self.source, _FILES, _EXTRAS, self.language)]

    def batch_size(self, device: str) -> int:
        return batch_size(device)

    def load(self, weights: Sequence[Weights], device: str) -> Recogniser:
        from besttake.judges.asr.whisper.recogniser import Whisper

        return Whisper(weights[0].folder, device)
