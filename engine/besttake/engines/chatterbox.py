"""Chatterbox Multilingual, by Resemble AI."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from pydantic import Field

from besttake.audio.sound import Audio, Samples
from besttake.engines.spec import EngineOptions
from besttake.engines.wrapper import PreparedRequest, Wrapper, WrapperSpec, as_file
from besttake.models.licences import MIT
from besttake.models.weights import Pretrained

TOKENS_PER_S = 25
CANGJIE = "Cangjie5_TC.json"


class Options(EngineOptions):
    exaggeration: float = Field(default=0.5, ge=0, le=2)
    guidance: float = Field(default=0.5, ge=0, le=1)
    temperature: float = Field(default=0.8, gt=0, le=2)
    top_p: float = Field(default=1.0, gt=0, le=1)


class Chatterbox(Wrapper[Options]):
    """The released package, run as its makers' later code runs the same weights."""

    def open(self, folder: Path) -> None:
        import rjieba
        from chatterbox.mtl_tts import ChatterboxMultilingualTTS

        # It asks the hub for its table of Chinese characters, and without one says nothing of them.
        with patch("chatterbox.models.tokenizers.tokenizer.hf_hub_download", return_value=folder / CANGJIE):
            self._model = ChatterboxMultilingualTTS.from_local(folder, self.device)
        converter = self._model.tokenizer.cangjie_converter
        if not converter.word2cj:
            raise ValueError(f"{CANGJIE} could not be read")
        converter.segmenter = rjieba  # Its own would download a model.
        self._infer = self._model.t3.inference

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
        with (
            patch.object(t3, "inference", lambda **arguments: self._infer(**arguments | cap)),
            # All that this requests off is an alignment guard, which leaks hooks, crashes on short texts and
            # stops at two equal tokens.
            patch.object(type(t3.hp), "is_multilingual", False),
        ):
            take = self._model.generate(
                request.text,
                self.language,
                exaggeration=self.options.exaggeration,
                cfg_weight=self.options.guidance,
                temperature=self.options.temperature,
                top_p=self.options.top_p,
                repetition_penalty=1.2,
            )
        return [take.numpy()[0, : -self.rate // TOKENS_PER_S]]  # The last token is noise.


class ChatterboxSpec(WrapperSpec):
    engine_type = Chatterbox
    options_type = Options
    pretrained = (Pretrained("ResembleAI/chatterbox", MIT),)
    required_files = (
        "ve.pt",
        "s3gen.pt",
        "t3_mtl23ls_v2.safetensors",
        "grapheme_mtl_merged_expanded_v1.json",
        CANGJIE,
    )
    languages = "ar da de el en es fi fr he hi it ja ko ms nl no pl pt ru sv sw tr zh".split()
    scripts = (
        *("Latin", "Greek", "Cyrillic", "Arabic", "Hebrew", "Devanagari"),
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
        "transformers==5.2.0",
    )
