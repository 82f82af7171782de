"""Kokoro's settings, languages and files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import regex
from pydantic import Field

from besttake.engines.protocol import Engine
from besttake.errors import LanguageError
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.keys import file_digest
from besttake.models.weights import Files, Weights, check_source
from besttake.settings import Settings, Source

WEIGHTS_FILE = "onnx/model.onnx"
TOKENIZER_FILE = "tokenizer.json"
STYLE_MAP = Path(__file__).with_name("style_map.npz")

# espeak-ng names a letter of another script ("Thai letter...") rather than read it, and misaki drops it.
_LATIN = r"\p{Latin}\u0300-\u036f0-9\p{P}\s"
LANGUAGES = ("de", "en", "es", "fr", "hi", "id", "it", "pl", "pt", "zh")
"""Those in which it was understood. docs/figures.md has the measurement."""
_OWN_LETTERS = {"hi": r"\p{Devanagari}", "zh": r"\u4e00-\u9fff〇"}


class Options(Settings):
    model: Source = "onnx-community/Kokoro-82M-v1.0-ONNX"
    speed: float = Field(default=1.0, ge=0.6, le=1.5)
    strength: float = Field(default=1.0, ge=0, le=2)
    """How far each sound is moved towards the speaker's. More is closer, and less clear."""
    accent: float = Field(default=0.5, ge=0, le=1)
    """How far the accent is moved towards a native reader's. More is clearer, and less close."""


@dataclass(frozen=True)
class KokoroSpec:
    language: str
    options: Options

    name = "kokoro"
    rate = 24_000
    requirements = None
    needs_transcript = False
    needs_voice = True
    max_chunk_s = 20.0  # Some 400 phonemes, beyond which it starts to rush.

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        return self.options.model_dump(exclude={"model"}) | {"style_map": file_digest(STYLE_MAP)[:16]}

    def batch_size(self, device: str) -> int:
        return 1

    @property
    def files(self) -> Sequence[Files]:
        """The style map reads GE2E embeddings, whichever judge the job uses."""
        return [Files(self.options.model, [WEIGHTS_FILE, TOKENIZER_FILE]), *Ge2eSpec().files]

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        return "".join(
            dict.fromkeys(regex.findall(f"[^{_LATIN}{_OWN_LETTERS.get(self.language, '')}]", spoken))
        )

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        import torch

        from besttake.engines.kokoro.engine import Kokoro
        from besttake.engines.kokoro.model import KokoroModel
        from besttake.engines.kokoro.style_map import StyleMap

        folder = weights[0].folder
        model = KokoroModel(folder / WEIGHTS_FILE, folder / TOKENIZER_FILE, torch.get_num_threads())
        encoder, options = Ge2eSpec().load(weights[1:], "cpu"), self.options
        style_map = StyleMap.load(STYLE_MAP)
        return Kokoro(
            model, style_map, encoder, self.language, options.speed, options.strength, options.accent
        )


def configure(language: str, options: Options) -> KokoroSpec:
    if language not in LANGUAGES:
        raise LanguageError(
            f"kokoro, the cpu preset's engine, cannot speak {language!r} intelligibly; its languages are "
            f"{', '.join(LANGUAGES)}. Use --preset gpu, with --device cpu if you must, which is slow."
        )
    check_source(options.model)
    return KokoroSpec(language, options)
