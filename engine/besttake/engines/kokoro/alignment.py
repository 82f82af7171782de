"""Give real speech the decoder inputs that should produce it.

They are its own pitch and loudness, and the features of Kokoro's take of the transcript, warped to fit.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct
from torch import Tensor
from torchaudio.transforms import MelSpectrogram

from besttake.audio.pitch import pitch_track_hz
from besttake.audio.sound import Audio
from besttake.engines.kokoro.decoder import VOICED_HZ, Frames
from besttake.engines.kokoro.model import HOP, RATE

STEP_COSTS = (1.0, 0.0, 1.0, 2.5, 4.0)
"""Of moving on by 0, 1, 2... synthetic frames for one real frame."""
CEPSTRA = 16
RANGE_DB = 55


@dataclass(frozen=True)
class AlignedClip:
    wave: Tensor
    frames: Frames
    predicted_pitch: Tensor
    """What Kokoro would have used for the same words."""
    stretch: float
    """How many times as long the speaker takes over them."""
    distance: float
    """The mean between matched frames, as a share of that for the synthetic speech played backwards.

    It is near 1 if the transcript is wrong."""


def align(real: Tensor, predicted: Frames, synthetic: Tensor) -> AlignedClip:
    """`synthetic` is the sound of `predicted`."""
    real = real[: len(real) // (2 * HOP) * 2 * HOP]
    count = len(real) // HOP
    distances = torch.cdist(_cepstra(real)[:count], _cepstra(synthetic)[: len(predicted.pitch)])
    path, backwards = torch.from_numpy(_warp(distances.numpy())), distances.flip(1)

    pitch = np.nan_to_num(pitch_track_hz(Audio(real.numpy(), RATE), HOP / RATE)[:count])
    if (is_voiced := pitch > 0).any():
        # Kokoro's own pitch runs on through consonants, so the decoder has to meet that kind in training.
        unbroken = np.interp(np.arange(count), np.flatnonzero(is_voiced), pitch[is_voiced])
        pitch = np.where(is_voiced | (predicted.pitch[path] > VOICED_HZ).numpy(), unbroken, 0)

    # The real loudness, by rank, on the scale of Kokoro's predictor.
    loudness = _mels(2048, 1200, 80, RATE // 2)(real).norm(dim=0)[:count]
    energy = predicted.energy[path].sort().values[loudness.argsort().argsort()]
    text = predicted.text[:, path.view(-1, 2).sum(1) // 4]
    return AlignedClip(
        wave=real,
        frames=Frames(text, torch.from_numpy(pitch).float(), energy),
        predicted_pitch=predicted.pitch,
        stretch=float((energy > 0).sum() / (predicted.energy > 0).sum().clamp(min=1)),
        distance=_mean_along(distances, path)
        / _mean_along(backwards, torch.from_numpy(_warp(backwards.numpy()))),
    )


def _mean_along(distances: Tensor, path: Tensor) -> float:
    return float(distances[torch.arange(len(path)), path].mean())


def _warp(distances: NDArray[np.float32]) -> NDArray[np.int64]:
    """Dynamic time warping, which gives each row a column. It may skip some columns at either end."""
    rows, columns = distances.shape
    slack, reach = columns // 8 + 1, len(STEP_COSTS) - 1
    total = np.where(np.arange(columns) < slack, distances[0], np.inf)
    steps = np.zeros((rows, columns), np.int64)
    for row in range(1, rows):
        padded = np.concatenate([np.full(reach, np.inf), total])
        options = np.stack([padded[reach - step :][:columns] + cost for step, cost in enumerate(STEP_COSTS)])
        steps[row], total = options.argmin(axis=0), options.min(axis=0) + distances[row]
    last = int(np.flatnonzero(np.isfinite(total))[-1])
    first = max(0, last - slack)
    path = [first + int(total[first:].argmin())]
    for row in range(rows - 1, 0, -1):
        path.append(path[-1] - steps[row, path[-1]])
    return np.array(path[::-1])


def _cepstra(wave: Tensor) -> Tensor:
    """Normalised within the clip, which takes out much of the speaker and the microphone."""
    decibels = 10 * (_mels(1024, 1024, 40, 7600)(wave) + 1e-10).log10()
    cepstra = dct(decibels.clamp(min=decibels.max() - RANGE_DB).T.numpy(), norm="ortho")[:, :CEPSTRA]
    weights = np.r_[2.5, np.linspace(1.4, 0.5, CEPSTRA - 1)]
    return torch.from_numpy((cepstra - cepstra.mean(axis=0)) / (cepstra.std(axis=0) + 1e-6) * weights).float()


@cache
def _mels(size: int, window: int, bands: int, top_hz: int) -> MelSpectrogram:
    return MelSpectrogram(
        RATE, size, window, HOP, f_max=top_hz, n_mels=bands, norm="slaney", mel_scale="slaney"
    )
