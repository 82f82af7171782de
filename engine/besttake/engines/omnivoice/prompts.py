"""From a request to what the backbone reads: its settings and text as tokens, and then the slice's codes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray
from tokenizers import Tokenizer

from besttake.engines.inputs import prepare_slice, without_brackets
from besttake.engines.omnivoice.codec import Codes, HiggsCodec
from besttake.engines.omnivoice.config import RATE
from besttake.engines.omnivoice.duration import take_frames
from besttake.engines.omnivoice.languages import LANGUAGES
from besttake.engines.omnivoice.silences import shorten_silences
from besttake.engines.protocol import Reference, Request
from besttake.engines.slice_cache import SliceCache
from besttake.errors import ModelError, first_line

TRAINING_RMS = 0.1
CACHED_SLICES = 4096
"""Each is some 4 kB."""
NO_INSTRUCTION = "<|instruct_start|>None<|instruct_end|>"
_ENDINGS = ";:,.!?…\"'“”‘’；：，。！？、"
_HAN = r"[\u4e00-\u9fff]"


@dataclass(frozen=True, eq=False)
class EncodedSlice:
    codes: Codes
    transcript: str
    gain: float
    """What the slice was multiplied by, and so what its takes are divided by."""


@dataclass(frozen=True, eq=False)
class Prompt:
    """All that decides one take's codes."""

    tokens: NDArray[np.int64]
    slice: EncodedSlice
    frames: int
    """Of the take."""
    seed: int

    def __len__(self) -> int:
        return len(self.tokens) + len(self.slice.codes)


class PromptBuilder:
    def __init__(self, folder: Path, codec: HiggsCodec) -> None:
        self._codec, self._slices = codec, SliceCache(self._encode, CACHED_SLICES)
        try:
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # The library raises a bare Exception for a damaged file.
            raise ModelError(
                f"{folder / 'tokenizer.json'}: damaged ({first_line(error)}). Fetch it again."
            ) from None

    def build(self, request: Request) -> Prompt:
        slice_, spoken = self._slices[request.slice], without_brackets(request.spoken)
        # A language that only an adapted model knows was trained under no name.
        settings = f"<|lang_start|>{LANGUAGES.get(request.language)}<|lang_end|>{NO_INSTRUCTION}"
        text = regex.sub(r"[ \t]+", " ", regex.sub(r"[\r\n]", "", f"{slice_.transcript} {spoken}".strip()))
        text = regex.sub(rf"(?<={_HAN})\s+|\s+(?={_HAN})", "", text)
        tokens = self._tokenizer.encode(f"<|denoise|>{settings}<|text_start|>{text}<|text_end|>").ids
        frames = take_frames(spoken, slice_.transcript, len(slice_.codes))
        return Prompt(np.array(tokens), slice_, frames, request.seed)

    def _encode(self, slice_: Reference) -> EncodedSlice:
        audio, transcript = prepare_slice(slice_)
        samples = audio.at_rate(RATE).samples
        # A quiet slice is raised to the level of the training data, and a loud one is left alone.
        rms = float(np.sqrt(np.mean(samples**2)))
        if 0 < rms < TRAINING_RMS:
            samples = samples * TRAINING_RMS / rms
        samples = shorten_silences(samples, pause_ms=200, start_ms=100, end_ms=200)
        whole = samples[: len(samples) - len(samples) % self._codec.vocoder.frame_samples]
        if not len(whole):
            raise ValueError("its slice is all silence")
        if transcript and transcript[-1] not in _ENDINGS:
            transcript += "。" if regex.search(_HAN, transcript) else "."
        return EncodedSlice(self._codec.encode(whole), transcript, TRAINING_RMS / min(rms, TRAINING_RMS))
