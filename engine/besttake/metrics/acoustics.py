"""How far a file's spectrum and pitch are from those of a real recording of the same words."""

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
"""Above it, resamplers differ."""
FEWEST_VOICED_FRAMES = 10
MAX_CLIP_S = 60
"""Of either clip. The alignment takes memory by the product of their lengths."""


@dataclass(frozen=True)
class Acoustics:
    mcd: float
    f0_rmse_hz: float | None
    f0_correlation: float | None
    voicing_error: float


def compare_acoustics(made: Audio, real: Audio) -> Acoustics:
    """Both must hold speech. They are trimmed and levelled alike, and aligned by dynamic time warping."""
    made, real = (trim_and_level(each.at_rate(RATE)) for each in (made, real))
    # In a pause it would measure only the room, against a synthesiser's dead silence.
    speech = (Audio(without_pauses(each, margin_s=0), RATE) for each in (made, real))
    files: list[Any] = [io.BytesIO(to_bytes(each, "WAV")) for each in speech]
    mcd, _ = compare_audio_files(*files, fmax=TOP_HZ)
    _, path = librosa.sequence.dtw(_cepstra(made), _cepstra(real))
    ours, theirs = _pitch_hz(made)[path[:, 0]], _pitch_hz(real)[path[:, 1]]
    voicing_error = float(np.mean(np.isnan(ours) != np.isnan(theirs)))
    both = ~np.isnan(ours + theirs)
    if both.sum() < FEWEST_VOICED_FRAMES:
        return Acoustics(float(mcd), None, None, voicing_error)
    ours, theirs = ours[both], theirs[both]
    correlation = float(np.corrcoef(ours, theirs)[0, 1]) if np.ptp(ours) and np.ptp(theirs) else None
    return Acoustics(float(mcd), float(np.sqrt(np.mean((ours - theirs) ** 2))), correlation, voicing_error)


def _cepstra(audio: Audio) -> NDArray[np.float32]:
    """Less the first, which is only loudness, and less their means, which are the voice and the room."""
    cepstra = librosa.feature.mfcc(y=audio.samples, sr=RATE, n_mfcc=14, n_fft=512, hop_length=HOP, n_mels=40)[
        1:
    ]
    return cepstra - cepstra.mean(axis=1, keepdims=True)


def _pitch_hz(audio: Audio) -> NDArray[np.float64]:
    """By pYIN, with NaN where a frame is unvoiced."""
    pitch, _, _ = librosa.pyin(
        audio.samples, fmin=LOWEST_HZ, fmax=HIGHEST_HZ, sr=RATE, frame_length=1024, hop_length=HOP
    )
    return pitch
