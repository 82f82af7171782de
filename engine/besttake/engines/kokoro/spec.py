"""Kokoro's entry: its settings, languages and files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self, cast

import regex

from besttake.engines.kokoro import phonemes
from besttake.engines.kokoro.options import SOURCE, Options
from besttake.engines.protocol import Engine
from besttake.engines.spec import EngineSpec
from besttake.errors import LanguageError
from besttake.judges.speaker.ge2e.spec import Ge2eSpec
from besttake.keys import file_digest
from besttake.models.licences import APACHE_2
from besttake.models.weights import Files, Pretrained, Weights, check_source

WEIGHTS_FILE = "onnx/model.onnx"
TOKENIZER_FILE = "tokenizer.json"
STYLE_MAP = Path(__file__).with_name("style_map.npz")

# espeak-ng names a letter of another script ("Thai letter...") rather than read it, and misaki drops it.
_LATIN = r"\p{Latin}\u0300-\u036f0-9\p{P}\s"
LANGUAGES = ("de", "en", "es", "fr", "hi", "id", "it", "pl", "pt", "zh")
"""Those in which it is intelligible. docs/figures.md has the measurement."""
_ENCODER = Ge2eSpec.configure("ge2e")
"""The style map reads GE2E embeddings, whichever judge the job uses."""
_OWN_LETTERS = {"hi": r"\p{Devanagari}", "zh": r"\u4e00-\u9fff〇"}
METHOD = 2
"""Raise it with any change to how a voice is learnt or spoken. Stored voices and takes are keyed by it."""


class KokoroSpec(EngineSpec):
    options_type = Options
    pretrained = (
        Pretrained(
            SOURCE,
            APACHE_2,
            "1939ad2a8e416c0acfeecc08a694d14ef25f2231",
            {WEIGHTS_FILE: 325_532_232},
            parameters=82e6,
        ),
        *_ENCODER.pretrained,
    )
    required_files = (WEIGHTS_FILE, TOKENIZER_FILE)
    languages = LANGUAGES
    packages = ("onnxruntime",)
    is_light = True
    needs_voice = True
    useful_takes = 4  # docs/figures.md has the curve.
    to_phonemes = staticmethod(phonemes.to_phonemes)

    @classmethod
    def configure(cls, name: str, language: str, options: Options) -> Self:
        if language not in LANGUAGES:
            raise LanguageError(
                f"kokoro, the cpu preset's engine, cannot speak {language!r} intelligibly; its languages are "
                f"{', '.join(LANGUAGES)}. Add --preset cpu-clone, and choose another --engine."
            )
        check_source(options.model)
        return cls(name, language, options)

    @property
    def files(self) -> Sequence[Files]:
        return [self.files_at(self.options.model), *_ENCODER.files]

    @property
    def max_chunk_s(self) -> float:
        return 20.0  # Some 400 phonemes, beyond which it starts to rush.

    @property
    def learning_settings(self) -> Mapping[str, object] | None:
        settings = self.settings([])
        names = "learning_steps", "style_map", "g2p", "method"
        return {name: settings[name] for name in names} if self.options.learning_steps else None

    @property
    def variants(self) -> Sequence[str]:
        return cast(Options, self.options).variants

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        return {
            **super().settings(weights),
            "style_map": file_digest(STYLE_MAP)[:16],
            "g2p": phonemes.VERSION,
            "method": METHOD,
        }

    def unspeakable(self, spoken: str, weights: Sequence[Weights]) -> str:
        return "".join(
            dict.fromkeys(regex.findall(f"[^{_LATIN}{_OWN_LETTERS.get(self.language, '')}]", spoken))
        )

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        from besttake.engines.kokoro.engine import Kokoro
        from besttake.engines.kokoro.model import KokoroModel
        from besttake.engines.kokoro.style_map import StyleMap

        folder = weights[0].folder
        model = KokoroModel(folder / WEIGHTS_FILE, folder / TOKENIZER_FILE, device)
        return Kokoro(
            self.options, self.language, model, StyleMap.load(STYLE_MAP), _ENCODER.load(weights[1:], "cpu")
        )
