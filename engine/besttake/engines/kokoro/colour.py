"""Filter a take towards a voice: first its long-term spectrum, then sound by sound."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from besttake.audio.levels import at_level, frame_size, speech_frames
from besttake.audio.sound import Audio
from besttake.audio.spectra import RATE, mel_centres_hz, mel_power

BANDS = 40
CEPSTRA = 13
CONTEXT_FRAMES = 3
NEIGHBOURS = 12
LIMIT_DB = 12.0
SMOOTHING = (2.0, 0.6)  # Frames, bands.

Frames = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Palette:
    """How a voice makes its sounds: a row for each 10 ms of its speech."""

    envelopes: Frames
    keys: Frames

    @classmethod
    def of(cls, voice: Audio) -> "Palette":
        envelopes, is_speech = _envelopes(voice)
        return cls(envelopes[is_speech], _search_keys(envelopes, is_speech)[is_speech])


def colour(take: Audio, palette: Palette, strength: float) -> Audio:
    """`strength` scales the sound-by-sound part alone. At 0 only the long-term spectrum is matched."""
    envelopes, is_speech = _envelopes(take)
    if not is_speech.any():
        return take
    difference = _shape(palette.envelopes.mean(axis=0) - envelopes[is_speech].mean(axis=0))
    long_term = gaussian_filter1d(difference, 1.0, mode="nearest").clip(-LIMIT_DB, LIMIT_DB)

    closeness = torch.from_numpy(_search_keys(envelopes, is_speech)) @ torch.from_numpy(palette.keys).T
    nearest = closeness.topk(min(NEIGHBOURS, len(palette.keys))).indices.numpy()
    by_sound = _shape(palette.envelopes[nearest].mean(axis=1) - envelopes - long_term)
    by_sound[~is_speech] = by_sound[is_speech].mean(axis=0)
    by_sound = gaussian_filter(by_sound, SMOOTHING, mode="nearest").clip(-LIMIT_DB, LIMIT_DB)
    return _filter(take, long_term + strength * by_sound)


def _envelopes(audio: Audio) -> tuple[Frames, NDArray[np.bool_]]:
    """Mel spectra in dB, and which of them are speech."""
    power = mel_power(at_level(audio.at_rate(RATE), -23).samples, BANDS) + np.float32(1e-9)
    return 10 * np.log10(power), speech_frames(10 * np.log10(power.sum(axis=1)), range_db=35)


def _shape(decibels: Frames) -> Frames:
    return decibels - decibels.mean(axis=-1, keepdims=True)


def _search_keys(envelopes: Frames, is_speech: NDArray[np.bool_]) -> Frames:
    """Which sound each frame is. Normalising within the recording takes out who makes it."""
    cepstra = dct(envelopes, norm="ortho")[:, :CEPSTRA]
    cepstra = (cepstra - cepstra[is_speech].mean(axis=0)) / (cepstra[is_speech].std(axis=0) + 1e-6)
    padded = np.pad(cepstra * np.linspace(1.5, 0.5, CEPSTRA), ((CONTEXT_FRAMES,) * 2, (0, 0)), "edge")
    keys = np.hstack([padded[i * CONTEXT_FRAMES :][: len(cepstra)] for i in range(3)])
    return (keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def _filter(take: Audio, gains_db: Frames) -> Audio:
    """Apply a gain for each frame and band, and give each frame back the energy that it had."""
    hop = frame_size(take.rate)
    size, window = 4 * hop, torch.hann_window(3 * hop)
    spectrum = torch.stft(torch.tensor(take.samples), size, hop, len(window), window, return_complex=True)
    bins_hz = np.fft.rfftfreq(size, 1 / take.rate)
    bands_to_bins = np.array([np.interp(bins_hz, mel_centres_hz(BANDS), band) for band in np.eye(BANDS)])
    frames = np.arange(spectrum.shape[1]).clip(max=len(gains_db) - 1)
    filtered = spectrum * torch.from_numpy(10 ** (gains_db[frames] @ bands_to_bins / 20)).float().T
    filtered *= spectrum.abs().norm(dim=0) / filtered.abs().norm(dim=0).clamp(min=1e-12)
    return Audio(
        torch.istft(filtered, size, hop, len(window), window, length=len(take.samples)).numpy(), take.rate
    )
