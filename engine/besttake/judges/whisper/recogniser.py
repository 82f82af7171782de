"""Greedy Whisper decoding through transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from besttake.audio.sound import Audio

RATE = 16_000
WINDOW_S = 30
# Hindi takes the most tokens, some 20 a second. The cap ends a decoder that has begun to loop.
TOKENS_PER_S = 28
MAX_TOKENS = 440


class Whisper:
    def __init__(self, folder: Path, device: str) -> None:
        dtype = torch.float16 if device.startswith("cuda") else torch.float32
        self._processor = WhisperProcessor.from_pretrained(folder, local_files_only=True)
        self._model = WhisperForConditionalGeneration.from_pretrained(
            folder, dtype=dtype, local_files_only=True
        )
        self._model.to(device).eval()
        self._mel_device = device if device.startswith("cuda") else "cpu"

    def transcribe(self, clips: Sequence[Audio], language: str | None) -> list[str]:
        # Past one window Whisper needs timestamps to find its way, which would change a short clip's words.
        short = iter(self._decode([clip for clip in clips if clip.seconds <= WINDOW_S], language))
        return [
            next(short) if clip.seconds <= WINDOW_S else self._decode([clip], language)[0] for clip in clips
        ]

    @torch.inference_mode()
    def _decode(self, clips: Sequence[Audio], language: str | None) -> list[str]:
        if not clips:
            return []
        is_long = max(clip.seconds for clip in clips) > WINDOW_S
        caps = [min(MAX_TOKENS, 16 + int(TOKENS_PER_S * clip.seconds)) for clip in clips]
        inputs = self._processor.feature_extractor(
            [clip.at_rate(RATE).samples for clip in clips],
            sampling_rate=RATE,
            return_tensors="pt",
            return_attention_mask=True,
            truncation=not is_long,
            padding="longest" if is_long else "max_length",
            device=self._mel_device,
        ).to(self._model.device, self._model.dtype)
        options: dict[str, Any] = {"max_new_tokens": max(caps)}
        if getattr(self._model.generation_config, "is_multilingual", False):
            options |= {"language": language, "task": "transcribe"}
        tokens = self._model.generate(**inputs, **options, return_timestamps=is_long, num_beams=1)
        if not is_long:
            # Each stops at its own cap, so that what else was in the batch cannot lengthen a loop.
            first_special = self._processor.tokenizer.eos_token_id
            tokens = [row[row < first_special][:cap].tolist() for row, cap in zip(tokens, caps, strict=True)]
        return [text.strip() for text in self._processor.batch_decode(tokens, skip_special_tokens=True)]
