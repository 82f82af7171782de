"""Mel-cepstral distortion (MCD) and F0 error against a real recording of the same words."""

import io
from dataclasses import dataclass
from typing import Any

import librosa
import numpy as np
from mel_cepstral_distance import compare_audio_files
from numpy.typing import NDArray

from besttake.audio.edit import trim_and_level
from besttake.audio.encode import to_bytes
from besttake.audio.levels import without_pauses
from besttake.audio.sound import Audio

RATE, HOP = 16_000, 160
LOWEST_HZ, HIGHEST_HZ = 60, 500
TOP_HZ = 7_000
"""The upper edge of the MCD's bands. Above it, resamplers differ."""
MIN_VOICED_FRAMES = 10
MAX_CLIP_S = 60
"""The limit for either clip, since the alignment's memory grows with the product of their lengths."""


@dataclass(frozen=True)
class Acoustics:
    mcd: float
    f0_rmse_hz: float | None
    f0_correlation: float | None
    voicing_error: float


def compare_acoustics(synthetic: Audio, real: Audio) -> Acoustics:
    """Trim and level both alike, align them by dynamic time warping, and compare. Both need speech."""
    synthetic, real = (trim_and_level(each.at_rate(RATE)) for each in (synthetic, real))
    # In a pause it would measure only the room, against a synthesiser's dead silence.
    speech = (Audio(without_pauses(each, margin_s=0), RATE) for each in (synthetic, real))
    files: list[Any] = [io.BytesIO(to_bytes(each, "WAV")) for each in speech]
    mcd, _ = compare_audio_files(*files, fmax=TOP_HZ)
    _, path = librosa.sequence.dtw(_cepstra(synthetic), _cepstra(real))
    synthetic_f0, real_f0 = _pitch_hz(synthetic)[path[:, 0]], _pitch_hz(real)[path[:, 1]]
    voicing_error = float(np.mean(np.isnan(synthetic_f0) != np.isnan(real_f0)))
    both = ~np.isnan(synthetic_f0 + real_f0)
    if both.sum() < MIN_VOICED_FRAMES:
        return Acoustics(float(mcd), None, None, voicing_error)
    synthetic_f0, real_f0 = synthetic_f0[both], real_f0[both]
    correlation = (
        float(np.corrcoef(synthetic_f0, real_f0)[0, 1]) if np.ptp(synthetic_f0) and np.ptp(real_f0) else None
    )
    return Acoustics(
        float(mcd), float(np.sqrt(np.mean((synthetic_f0 - real_f0) ** 2))), correlation, voicing_error
    )


def _cepstra(audio: Audio) -> NDArray[np.float32]:
    """MFCCs for the alignment, without c0 (loudness) and without their means (speaker and room)."""
    cepstra = librosa.feature.mfcc(y=audio.samples, sr=RATE, n_mfcc=14, n_fft=512, hop_length=HOP, n_mels=40)[
        1:
    ]
    return cepstra - cepstra.mean(axis=1, keepdims=True)


def _pitch_hz(audio: Audio) -> NDArray[np.float64]:
    """F0 by pYIN, with NaN where a frame is unvoiced."""
    pitch, _, _ = librosa.pyin(
        audio.samples, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, sr=RATE, frame_length=1024, hop_length=HOP
    )
    return pitch
