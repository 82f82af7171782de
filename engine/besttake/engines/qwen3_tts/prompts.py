"""From a request to what the talker reads: a track of text tokens, and a track of codes beside it.

    text    role (3)   pad    pad         pad        pad         pad       bos   transcript, text, eos, pads
    codes              think  think_bos   language   think_eos   speaker   pad   bos, the slice, the take

Without a transcript, the slice's frames are left out too, and the speaker's embedding stands alone.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor
from transformers import Qwen2Tokenizer

from besttake.engines.inputs import prepare_slice, without_brackets
from besttake.engines.protocol import Reference, Request
from besttake.engines.qwen3_tts.config import LANGUAGE_NAMES, RATE, SCRIPTS, ModelConfig
from besttake.engines.qwen3_tts.mimi import MimiEncoder
from besttake.engines.qwen3_tts.speaker import SpeakerEncoder
from besttake.engines.qwen3_tts.talker import NO_CODE
from besttake.engines.slice_cache import SliceCache
from besttake.errors import LanguageError, ModelError
from besttake.models import cuda

Codes = NDArray[np.int16]
"""[frames, groups]"""

ROLE = "<|im_start|>assistant\n"
ROLE_TOKENS = 3
SPEAKER_POSITION = 7
HEADER_POSITIONS = 10
"""Those before the slice's frames."""
CACHED_SLICES = 4096
"""Each is some 12 kB."""


@dataclass(frozen=True, eq=False)
class EncodedSlice:
    speaker: Tensor
    transcript: list[int]
    frames: int
    codes: cuda.Download


@dataclass(frozen=True, eq=False)
class Prompt:
    slice: EncodedSlice
    tokens: list[int]
    """The text track, up to the first of the pads that fill the rest of it."""
    header: list[int]
    """The first code of each position before the slice's frames."""

    def __len__(self) -> int:
        return HEADER_POSITIONS + self.slice.frames

    def text_track(self, positions: int) -> NDArray[np.int64]:
        track = np.full(positions, self.tokens[-1], np.int64)
        track[: len(self.tokens)] = self.tokens[:positions]
        return track

    def code_track(self, made: Codes) -> Codes:
        header = np.full((HEADER_POSITIONS, made.shape[1]), NO_CODE, np.int16)
        header[:, 0] = self.header
        return np.concatenate([header, self.slice.codes(), made])


class PromptBuilder:
    def __init__(
        self, folder: Path, config: ModelConfig, speaker: SpeakerEncoder, mimi: MimiEncoder, transcript: bool
    ) -> None:
        self._config, self._speaker, self._mimi, self._uses_transcript = config, speaker, mimi, transcript
        self._slices = SliceCache(self._encode, CACHED_SLICES)
        self._tokenizer = _load_tokenizer(folder)
        self._role = self._tokenize(ROLE)

    def build(self, request: Request) -> Prompt:
        config, talker = self._config, self._config.talker_config
        language = talker.codec_language_id.get(LANGUAGE_NAMES.get(request.language, "").lower())
        if language is None:
            raise LanguageError(
                f"This Qwen3-TTS does not speak {request.language!r}. Choose another --engine."
            )
        slice_, pad = self._slices[request.slice], config.tts_pad_token_id
        text = [*slice_.transcript, *self._tokenize(without_brackets(request.spoken))]
        language_prefix = [
            talker.codec_think_id,
            talker.codec_think_bos_id,
            language,
            talker.codec_think_eos_id,
        ]
        return Prompt(
            slice_,
            [*self._role, *[pad] * 5, config.tts_bos_token_id, *text, config.tts_eos_token_id, pad],
            [*[NO_CODE] * ROLE_TOKENS, *language_prefix, NO_CODE, talker.codec_pad_id, talker.codec_bos_id],
        )

    def _encode(self, slice_: Reference) -> EncodedSlice:
        audio, transcript = prepare_slice(slice_, SCRIPTS)
        samples = audio.at_rate(RATE).samples
        with cuda.varying_shapes():
            speaker = self._speaker.embed(samples)
            if not (transcript and self._uses_transcript):
                no_codes = torch.zeros(0, self._config.talker_config.num_code_groups, dtype=torch.int16)
                return EncodedSlice(speaker, [], 0, cuda.download(no_codes))
            codes = self._mimi.encode(cuda.upload(samples, speaker.device)).short()
        return EncodedSlice(speaker, self._tokenize(transcript), len(codes), cuda.download(codes))

    def _tokenize(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False).ids


def _load_tokenizer(folder: Path) -> Tokenizer:
    refusal = ModelError(
        f"{folder}: its tokenizer is missing, or is not Qwen's. "
        "Fetch vocab.json, merges.txt and tokenizer_config.json again."
    )
    try:
        tokenizer = Qwen2Tokenizer.from_pretrained(folder, local_files_only=True).backend_tokenizer
    except Exception as error:  # The library raises a bare Exception for a damaged file.
        raise refusal from error
    if len(tokenizer.encode(ROLE, add_special_tokens=False)) != ROLE_TOKENS:
        raise refusal
    return tokenizer
