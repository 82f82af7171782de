"""Whisper's log-mel spectrogram, made on the device from clips at any rate."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from besttake.audio.sound import Audio
from besttake.models.resampling import resample

_RANGE_BELS = 8


class LogMel:
    def __init__(self, extractor: Any, device: str) -> None:
        """`extractor` is the checkpoint's own, which would bring every clip back to the host."""
        self._extractor = extractor
        self._window = torch.hann_window(extractor.n_fft, dtype=torch.float32, device=device)
        self._filters = torch.tensor(extractor.mel_filters.T, dtype=torch.float32, device=device)

    def __call__(self, clips: Sequence[Audio]) -> Tensor:
        """[clips, bands, frames], with each clip padded to the encoder's window."""
        extractor = self._extractor
        waves = self._window.new_zeros(len(clips), extractor.n_samples)
        for row, clip in zip(waves, clips, strict=True):
            wave = resample(clip.samples, clip.rate, extractor.sampling_rate, waves.device)[: len(row)]
            row[: len(wave)] = wave
        stft = torch.stft(
            waves, extractor.n_fft, extractor.hop_length, window=self._window, return_complex=True
        )
        bels = (self._filters @ stft[..., :-1].abs().square().contiguous()).clamp(min=1e-10).log10()
        return (bels.maximum(bels.amax((1, 2), keepdim=True) - _RANGE_BELS) + 4) / 4
