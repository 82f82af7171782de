"""Chatterbox Multilingual, by Resemble AI."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self
from unittest.mock import patch

import regex
from pydantic import Field

from besttake.audio.sound import Audio, Samples
from besttake.engines.spec import EngineOptions
from besttake.engines.wrapper import PreparedRequest, Wrapper, WrapperSpec, as_file
from besttake.errors import LanguageError
from besttake.models.licences import MIT
from besttake.models.weights import Files, Pretrained, Weights, first_on_disk

TOKENS_PER_S = 25
CANGJIE = "Cangjie5_TC.json"
T3_FILES = {"v3": "t3_mtl23ls_v3.safetensors", "v2": "t3_mtl23ls_v2.safetensors"}
"""The language model is all that differs between the versions. Its makers recommend the first."""
GUIDANCE = 0.5
UNGUIDED = "unguided"
_TOKENIZER = "chatterbox.models.tokenizers.tokenizer"
STRESS_MARKER = "silero-stress==1.5"


class Options(EngineOptions):
    version: Literal["v2", "v3"] | None = None
    """If unset, it is v3, unless only v2 is on disk."""
    exaggeration: float = Field(default=0.5, ge=0, le=2)
    guidance: float | None = Field(default=None, ge=0, le=1)
    """If unset, it is `GUIDANCE`, or 0 for a voice in another language."""
    temperature: float = Field(default=0.8, gt=0, le=2)
    top_p: float = Field(default=1.0, gt=0, le=1)


class Chatterbox(Wrapper[Options]):
    """The released package, run as its makers' later code runs the same weights."""

    def open(self, folder: Path) -> None:
        import rjieba
        from chatterbox.mtl_tts import ChatterboxMultilingualTTS
        from safetensors.torch import load_file

        t3_file = folder / T3_FILES[self.options.version or "v3"]
        with (
            # It asks the hub for its table of Chinese characters, and without one says nothing of them.
            patch(f"{_TOKENIZER}.hf_hub_download", return_value=folder / CANGJIE),
            patch("chatterbox.mtl_tts.load_safetensors", lambda _: load_file(t3_file)),  # It names only v2.
        ):
            self._model = ChatterboxMultilingualTTS.from_local(folder, self.device)
        converter = self._model.tokenizer.cangjie_converter
        if not converter.word2cj:
            raise ValueError(f"{CANGJIE} could not be read")
        converter.segmenter = rjieba  # Its own would download a model.
        self._infer = self._model.t3.inference
        self._mark_stress = russian_stress_marker() if self.language == "ru" else str

    def prompt(self, audio: Audio, transcript: str) -> Any:
        # In whole tokens, or the spare frame of its spectrogram would open every take.
        samples = audio.at_rate(self.rate).samples
        whole = Audio(samples[: len(samples) - len(samples) % (self.rate // TOKENS_PER_S)], self.rate)
        self._model.prepare_conditionals(as_file(whole), self.options.exaggeration)
        return self._model.conds

    def generate(self, requests: Sequence[PreparedRequest]) -> Sequence[Samples]:
        (request,) = requests
        self._model.conds, t3 = request.prompt, self._model.t3
        cap = {"max_new_tokens": math.ceil(TOKENS_PER_S * request.cap_s) + 2}
        guidance = GUIDANCE if self.options.guidance is None else self.options.guidance
        with (
            patch.object(t3, "inference", lambda **arguments: self._infer(**arguments | cap)),
            # All that this requests off is an alignment guard, which leaks hooks, crashes on short texts and
            # stops at two equal tokens.
            patch.object(type(t3.hp), "is_multilingual", False),
        ):
            take = self._model.generate(
                self._mark_stress(request.text),
                self.language,
                exaggeration=self.options.exaggeration,
                cfg_weight=0.0 if request.variant == UNGUIDED else guidance,
                temperature=self.options.temperature,
                top_p=self.options.top_p,
                repetition_penalty=1.2,
            )
        return [take.numpy()[0, : -self.rate // TOKENS_PER_S]]  # The last token is noise.


def russian_stress_marker() -> Callable[[str], str]:
    """It puts an acute accent after each stressed vowel, as the package does with a library that it lacks."""
    import torch

    threads = torch.get_num_threads()
    from silero_stress import load_accentor

    torch.set_num_threads(threads)  # The import sets it to 1.
    accentor = load_accentor()
    return lambda text: with_acutes(accentor(text))


def with_acutes(marked: str) -> str:
    """From a + before each stressed vowel. An ё, a lone vowel and a word with its own accent get none."""

    def respell(word: regex.Match[str]) -> str:
        is_plain = "\u0301" in word[0] or len(regex.findall("(?i)[аеёиоуыэюя]", word[0])) < 2
        return (word[0] if is_plain else regex.sub(r"\+([^ёЁ])", "\\1\u0301", word[0])).replace("+", "")

    return regex.sub(r"[\p{Cyrillic}\u0301+]+", respell, marked)


class ChatterboxSpec(WrapperSpec):
    engine_type = Chatterbox
    options_type = Options
    pretrained = (
        Pretrained(
            "ResembleAI/chatterbox",
            MIT,
            "5bb1f6ee58e50c3b8d408bc82a6d3740c2db6e18",
            {"s3gen.pt": 1_057_165_844, T3_FILES["v3"]: 2_143_989_928, T3_FILES["v2"]: 2_143_989_752},
            parameters=800e6,
        ),
    )
    required_files = ("ve.pt", "s3gen.pt", "grapheme_mtl_merged_expanded_v1.json", CANGJIE)
    languages = "ar da de el en es fi fr hi it ja ko ms nl no pl pt ru sv sw tr zh".split()
    scripts = (
        *("Latin", "Greek", "Cyrillic", "Arabic", "Devanagari"),
        *("Han", "Hiragana", "Katakana", "Hangul"),
    )
    requirements = Path(__file__).with_suffix(".txt")
    dependencies = (
        "chatterbox-tts==0.1.7",
        "conformer==0.3.2",
        "diffusers==0.29.0",
        "librosa==0.11.0",
        "numpy<2",
        "omegaconf",
        "onnx<1.19",  # Later ones fail to import beside NumPy 1.
        "pykakasi==2.3.0",
        "pyloudnorm",
        "resemble-perth==1.0.1",
        "rjieba",
        "s3tokenizer",
        "safetensors==0.5.3",
        "setuptools<81",  # Its watermarker needs pkg_resources.
        STRESS_MARKER,
        "transformers==5.2.0",
    )

    @classmethod
    def configure(cls, name: str, language: str, options: Options) -> Self:
        if language == "he":
            raise LanguageError(
                f"{name} is unintelligible in Hebrew without vowel points, which its package cannot add. "
                "Use --engine voxcpm."
            )
        if not options.version:
            source = cls.choose_source(name, options.model)
            found = first_on_disk(*(cls._files_of(source, version) for version in T3_FILES))
            version = next(version for version, file in T3_FILES.items() if file in found.required)
            options = options.model_copy(update={"version": version})
        return super().configure(name, language, options)

    @property
    def files(self) -> Sequence[Files]:
        return [self._files_of(self.choose_source(self.name, self.options.model), self.options.version)]

    @property
    def cross_lingual_variants(self) -> Sequence[str]:
        """Guidance brings the voice's accent with it, which no judge would hold against it."""
        return (UNGUIDED,) if self.options.guidance is None else ()

    def settings(self, weights: Sequence[Weights]) -> Mapping[str, object]:
        settings = dict(super().settings(weights))
        if self.options.version == "v2":
            del settings["version"]  # Its stored takes are keyed without one.
        if self.options.guidance is None:
            settings["guidance"] = GUIDANCE
        return settings | ({"stress": STRESS_MARKER} if self.language == "ru" else {})

    @classmethod
    def _files_of(cls, source: str, version: str) -> Files:
        return replace(cls.files_at(source), required=(*cls.required_files, T3_FILES[version]))
