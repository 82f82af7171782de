"""Greedy Whisper transcripts: from our own decoder where it can, and from transformers where it cannot."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.errors import OnWarning
from besttake.judges.asr.whisper.decoder import GreedyDecoder, slot_bytes
from besttake.judges.asr.whisper.encoder import encode
from besttake.judges.asr.whisper.features import WINDOW_S, LogMel
from besttake.judges.asr.whisper.limits import MAX_TOKENS, batch_size, halves, may_go_on, token_cap
from besttake.judges.asr.whisper.network import Network, read_tokenizer
from besttake.judges.asr.whisper.prompt import decoder_prompt, options_beyond_greedy
from besttake.models.budgets import ModelBudget
from besttake.models.cuda import precision, relative_error
from besttake.models.custom_code import refuse_custom_code

if TYPE_CHECKING:
    from besttake.judges.asr.whisper.plain import PlainWhisper

# Of activations, which sets how many clips the encoder is given at once.
ENCODER_BYTES = 0.6e9
_SPECTROGRAM_BYTES = 20e6


class Whisper:
    def __init__(self, folder: Path, device: str) -> None:
        refuse_custom_code(folder)
        self._network, self._tokenizer = (
            Network(folder, device, precision(device, fits_fp16=True)),
            read_tokenizer(folder),
        )
        self._folder, self._device = folder, device
        self._log_mel = LogMel(self._network.config["num_mel_bins"], device)
        self._other_options = options_beyond_greedy(self._network.generation)
        self._decoder: GreedyDecoder | None = None
        self._is_reserved = False

    def reserve(self, budget: ModelBudget, warn: OnWarning) -> int:
        if self._other_options:
            warn(
                f"This Whisper's generation_config.json sets {', '.join(self._other_options)}, "
                "so clips are transcribed one at a time, more slowly."
            )
            return 1
        allowed = max(1, budget.memory_bytes / slot_bytes(self._network))
        slots = int(min(max(1, budget.slots), allowed))
        if self._decoder and self._decoder.slots > allowed:
            self._decoder = None
        self._is_reserved = False
        self._decoder_for(slots, warn)
        self._is_reserved = True
        return slots

    def transcribe(self, clips: Sequence[Audio], language: str | None) -> list[str]:
        texts = self._transcribe({clip: token_cap(clip) for clip in clips}, language)
        return [texts[clip] for clip in clips]

    @torch.inference_mode()
    def fast_path_error(self) -> float:
        """Of the logits after the prompt, against those of transformers' forward pass."""
        noise = Audio(np.random.default_rng(0).normal(0, 0.1, 48_000).astype(np.float32), 24_000)
        prompt = [allowed[:1] for allowed in decoder_prompt(self._network, None)]
        decoder = self._decoder_for(1)
        decoder.decode(self._encode([noise]), prompt, [1])
        tokens = torch.tensor(prompt, device=self._device).T
        return relative_error(decoder.logits[0], self._plain.logits_after(noise, tokens))

    def _transcribe(self, caps: Mapping[Audio, int], language: str | None) -> dict[Audio, str]:
        """A transcript that is cut off is made again with all the decoder's tokens, and then in halves."""
        fitting = {clip: cap for clip, cap in caps.items() if clip.seconds <= WINDOW_S}
        decoded = self._decode(fitting, language) if fitting and not self._other_options else {}
        texts, cut_off = {}, []
        for clip, cap in caps.items():
            row = decoded[clip] if clip in decoded else self._plain.generate(clip, cap, language)
            words = [token for token in row if token < min(self._network.end_tokens)]
            tokens = words[:cap] if clip in fitting else words
            texts[clip] = self._tokenizer.decode(tokens).strip()
            if len(words) >= cap and may_go_on(texts[clip], len(tokens), clip):
                cut_off.append(clip)
        if cut_off:
            parts = {clip: halves(clip) if caps[clip] == MAX_TOKENS else [clip] for clip in cut_off}
            again = self._transcribe({part: MAX_TOKENS for each in parts.values() for part in each}, language)
            texts |= {clip: " ".join(again[part] for part in each).strip() for clip, each in parts.items()}
        return texts

    def _decoder_for(self, clips: int, warn: OnWarning = warnings.warn) -> GreedyDecoder:
        """A reserved cache stays as it is. Any other grows to what is asked of it."""
        if not self._decoder or (self._decoder.slots < clips and not self._is_reserved):
            self._decoder = None  # Both might not fit.
            self._decoder = GreedyDecoder(self._network, clips, warn)
        return self._decoder

    def _decode(self, caps: Mapping[Audio, int], language: str | None) -> dict[Audio, list[int]]:
        """Leaves out any clip that is not settled by one pass."""
        prompt = decoder_prompt(self._network, language)
        decoder = self._decoder_for(min(len(caps), batch_size(self._device)))
        # Clips of like length end together.
        clips = sorted(caps, key=caps.__getitem__, reverse=True)
        rows = []
        for start in range(0, len(clips), decoder.slots):
            batch = clips[start : start + decoder.slots]
            rows += decoder.decode(self._encode(batch), prompt, [caps[clip] for clip in batch])
        return {clip: row for clip, row in zip(clips, rows, strict=True) if not self._ends_a_segment(row)}

    def _encode(self, clips: Sequence[Audio]) -> Iterator[Tensor]:
        network, dtype = self._network, self._network.dtype
        numbers = len(network.encoder_positions) * (2 * network.config["encoder_ffn_dim"] + 6 * network.width)
        size = max(1, int(ENCODER_BYTES // (numbers * dtype.itemsize + _SPECTROGRAM_BYTES)))
        for start in range(0, len(clips), size):
            yield encode(network, self._log_mel(clips[start : start + size]).to(dtype))

    def _ends_a_segment(self, tokens: Sequence[int]) -> bool:
        """At two timestamps in a row, transformers drops what follows and decodes again from that time."""
        no_timestamps = self._network.generation.get("no_timestamps_token_id")
        return no_timestamps is not None and any(min(pair) > no_timestamps for pair in pairwise(tokens))

    @cached_property
    def _plain(self) -> "PlainWhisper":
        from besttake.judges.asr.whisper.plain import PlainWhisper

        return PlainWhisper(self._folder, self._network)
