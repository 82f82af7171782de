"""Mel spectra at 16 kHz in 25 ms windows every 10 ms, the grid that GE2E was trained on."""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torchaudio.transforms import MelSpectrogram

from besttake.audio.sound import Samples

RATE = 16_000


def mel_power(samples: Samples, bands: int) -> NDArray[np.float32]:
    """The mel power spectrogram, not its logarithm, as [frames, bands]."""
    return _transform(bands)(torch.tensor(samples)).T.numpy()


def mel_centres_hz(bands: int) -> NDArray[np.float32]:
    filters = _transform(bands).mel_scale.fb.numpy()
    return np.linspace(0, RATE / 2, len(filters), dtype=np.float32) @ filters / filters.sum(axis=0)


@cache
def _transform(bands: int) -> MelSpectrogram:
    # GE2E's own transform is unpadded. Bands narrower than its 40 need the finer bins that padding gives.
    size = 400 if bands <= 40 else 512
    return MelSpectrogram(
        RATE,
        n_fft=size,
        win_length=400,
        hop_length=160,
        n_mels=bands,
        norm="slaney",
        mel_scale="slaney",
        pad_mode="constant",
    )
