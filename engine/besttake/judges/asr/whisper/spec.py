"""The entry for every size of Whisper, and the check that one knows the job's language."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from besttake.errors import InputError
from besttake.judges.asr.whisper.limits import batch_size
from besttake.judges.protocol import Recogniser, RecogniserSpec
from besttake.models.licences import APACHE_2, MIT
from besttake.models.weights import Files, Pretrained, Weights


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


class WhisperSpec(RecogniserSpec):
    pretrained = tuple(
        Pretrained(f"openai/whisper-{name}", licence, revision, {"model.safetensors": size}, parameters)
        for name, licence, revision, size, parameters in (
            ("tiny", APACHE_2, "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", 151_061_672, 38e6),
            ("base", APACHE_2, "e37978b90ca9030d5170a5c07aadb050351a65bb", 290_403_936, 73e6),
            ("small", APACHE_2, "973afd24965f72e36ca33b3055d56a652f456b4d", 966_995_080, 242e6),
            ("medium", APACHE_2, "abdf7c39ab9d0397620ccaea8974cc764cd0953e", 3_055_544_304, 764e6),
            ("large-v2", APACHE_2, "ae4642769ce2ad8fc292556ccea8e901f1530655", 6_173_370_152, 1543e6),
            ("large-v3", APACHE_2, "06f233fe06e710322aca913c1bc4249a0d71fce1", 3_087_130_976, 1543e6),
            ("large-v3-turbo", MIT, "41f01f3fe87f28c78e2fbf8b568835947dd65ed9", 1_617_824_864, 809e6),
        )
    )
    required_files = ("config.json", "generation_config.json", "model.safetensors")
    extra_files = ("*processor_config.json", "tokenizer*.json", "*tokens*.json", "vocab.json", "merges.txt")
    expected_files = ("tokenizer.json",)
    packages = ("transformers",)
    is_keyed_by_name = False

    @classmethod
    def configure(cls, name: str, model: str = "", language: str = "") -> Self:
        """All sizes share this entry. The name picks the weights, and other weights give their own name."""
        source = model or f"openai/{name}"
        return super().configure(Path(source).name, source, language)

    @property
    def files(self) -> Sequence[Files]:
        return [_WhisperFiles(**vars(self.files_at(self.model)), language=self.language)]

    @property
    def is_light(self) -> bool:  # type: ignore[override]
        return self.name in ("whisper-tiny", "whisper-base", "whisper-small")

    def batch_size(self, device: str) -> int:
        return batch_size(device)

    def load(self, weights: Sequence[Weights], device: str) -> Recogniser:
        from besttake.judges.asr.whisper.recogniser import Whisper

        return Whisper(weights[0].folder, device)
