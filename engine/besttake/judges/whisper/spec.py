"""Which Whisper, and whether it knows the job's language."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from besttake.errors import InputError
from besttake.judges.protocol import Recogniser
from besttake.weights import Weights, fetch_weights

SIZES = ("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo")
_FILES = ("config.json", "generation_config.json", "model.safetensors")
_EXTRAS = ("*processor_config.json", "tokenizer*.json", "*tokens*.json", "vocab.json", "merges.txt")


@dataclass(frozen=True)
class WhisperSpec:
    source: str
    language: str = field(compare=False)
    """Only checked, so that two languages share one loaded model."""

    @property
    def name(self) -> str:
        return Path(self.source).name

    def fetch(self) -> Sequence[Weights]:
        weights = fetch_weights(self.source, _FILES, _EXTRAS)
        known = json.loads((weights.folder / "generation_config.json").read_bytes()).get("lang_to_id")
        if f"<|{self.language}|>" not in (known or ["<|en|>"]):
            raise InputError(
                f"{self.source} does not know the language {self.language!r}. "
                "Check the code, or name a multilingual Whisper with --asr."
            )
        return [weights]

    def load(self, weights: Sequence[Weights], device: str) -> Recogniser:
        from besttake.judges.whisper.recogniser import Whisper

        return Whisper(weights[0].folder, device)
