"""From a request to what the language models read. Each position holds a token or a patch.

    start of reference, the slice, end of reference, text, start of audio, the take

With a transcript, that goes before the text, and the slice comes again before the take.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import regex
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import LlamaTokenizerFast

from besttake.audio.sound import Audio
from besttake.engines.inputs import prepare_slice, without_brackets
from besttake.engines.layers.transformer import Kernels
from besttake.engines.protocol import Reference, Request
from besttake.engines.slice_cache import SliceCache
from besttake.engines.voxcpm.language_models import PatchEncoder
from besttake.engines.voxcpm.vae import VaeEncoder
from besttake.errors import ModelError
from besttake.models import cuda

AUDIO_START, REFERENCE_START, REFERENCE_END = 101, 103, 104
PATCH = -1
"""In the place of a token."""
CONTEXT_PATCHES = 3
"""Of a slice that is continued. The take is decoded as what follows them."""
CACHED_SLICES = 512
"""Each holds about 0.3 MB of the device's memory, or twice that with a transcript."""
_HAN_WORD = regex.compile(r"[\u4e00-\u9fff]{2,}")


@dataclass(frozen=True, eq=False)
class EncodedSlice:
    embedded: Tensor
    """The reference's patches, and then those that are continued."""
    reference_patches: int
    transcript: str
    last_patch: Tensor
    """Or zeros, if it is not continued."""
    context: cuda.Download


@dataclass(frozen=True, eq=False)
class Prompt:
    slice: EncodedSlice
    tokens: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.tokens)


class PromptBuilder:
    def __init__(self, folder: Path, vae: VaeEncoder, encoder: PatchEncoder, transcript: bool) -> None:
        self._vae, self._encoder, self._uses_transcript = vae, encoder, transcript
        self._slices = SliceCache(self._encode, CACHED_SLICES)
        self._tokenizer = _load_tokenizer(folder)
        self._vocabulary = self._tokenizer.get_vocab()

    def build(self, request: Request) -> Prompt:
        slice_ = self._slices[request.slice]
        text = self._tokenize(" ".join(filter(None, [slice_.transcript, without_brackets(request.spoken)])))
        reference = [REFERENCE_START, *[PATCH] * slice_.reference_patches, REFERENCE_END]
        continued = [PATCH] * (len(slice_.embedded) - slice_.reference_patches)
        return Prompt(slice_, np.array([*reference, *text, AUDIO_START, *continued]))

    def _encode(self, slice_: Reference) -> EncodedSlice:
        audio, transcript = prepare_slice(slice_)
        transcript *= self._uses_transcript
        with cuda.varying_shapes():
            reference = self._patches(audio, pads_start=False)
            # With no closing silence, which is reported to worsen a chirp at the start of the take.
            continued = self._patches(slice_.audio, pads_start=True) if transcript else reference[:0]
            embedded = self._encoder.embed(torch.cat([reference, continued]), Kernels())
        last = continued[-1].clone() if transcript else torch.zeros_like(reference[0])
        return EncodedSlice(
            embedded, len(reference), transcript, last, cuda.download(continued[-CONTEXT_PATCHES:])
        )

    def _patches(self, audio: Audio, pads_start: bool) -> Tensor:
        samples = audio.at_rate(self._vae.rate).samples / np.float32(max(1.0, np.abs(audio.samples).max()))
        length = math.ceil(len(audio.samples) * self._vae.rate / audio.rate)
        padding = -length % self._vae.patch_samples
        padded = np.zeros(length + padding, np.float32)
        padded[padding * pads_start :][: len(samples)] = samples
        return self._vae.encode(cuda.upload(padded, self._vae.device))

    def _tokenize(self, text: str) -> list[int]:
        """It was trained on Chinese a character at a time."""
        pieces: list[str] = []
        for piece in self._tokenizer.tokenize(text):
            word = piece.replace("▁", "")
            pieces += word if _HAN_WORD.fullmatch(word) and word in self._vocabulary else [piece]
        return self._tokenizer.convert_tokens_to_ids(pieces)


def _load_tokenizer(folder: Path) -> LlamaTokenizerFast:
    refusal = ModelError(f"{folder}: its tokenizer is missing or damaged. Fetch tokenizer.json again.")
    try:
        tokenizer = LlamaTokenizerFast.from_pretrained(folder, local_files_only=True)
    except Exception as error:  # The library raises a bare Exception for a damaged file.
        raise refusal from error
    if len(tokenizer) <= REFERENCE_END:  # With no files, it makes an empty one.
        raise refusal
    return tokenizer
