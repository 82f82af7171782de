"""Filter a take towards a voice: first its long-term spectrum, then phone by phone, with kNN over frames."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from besttake.audio.levels import at_level, frame_size, speech_frames
from besttake.audio.sound import Audio
from besttake.audio.spectra import RATE, mel_centres_hz, mel_power

BANDS = 80
CEPSTRA = 20
CONTEXT_FRAMES = 3
VOICE_NEIGHBOURS = 3
TAKE_NEIGHBOURS = 40
PASSES = 2
LONG_TERM_LIMIT_DB = 18.0
PER_FRAME_LIMIT_DB = 12.0
SMOOTHING = (1.0, 0.4)  # Frames, bands.
FORMANTS_HZ = (120, 200, 2800, 3900)
"""Where the first formants fade in and out. They distinguish one phone from another."""

Frames = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class VoiceSpectra:
    """A voice's spectral envelopes and their search keys: a row for each 10 ms of its speech."""

    envelopes: Frames
    keys: Frames

    @classmethod
    def of(cls, voice: Audio) -> "VoiceSpectra":
        envelopes, is_speech = _envelopes(voice)
        return cls(envelopes[is_speech], _search_keys(envelopes, is_speech)[is_speech])


def match_spectra(take: Audio, spectra: VoiceSpectra, strength: float) -> Audio:
    """`strength` scales the per-frame part alone. At 0 only the long-term spectrum is matched."""
    for _ in range(PASSES):
        envelopes, is_speech = _envelopes(take)
        if not is_speech.any():
            break
        difference = _shape(spectra.envelopes.mean(axis=0) - envelopes[is_speech].mean(axis=0))
        long_term = gaussian_filter1d(difference, 0.5, mode="nearest").clip(
            -LONG_TERM_LIMIT_DB, LONG_TERM_LIMIT_DB
        )
        take = _filter(
            take, long_term + strength * _per_frame_gains(envelopes + long_term, is_speech, spectra)
        )
    return take


def _per_frame_gains(envelopes: Frames, is_speech: NDArray[np.bool_], spectra: VoiceSpectra) -> Frames:
    """For each frame, the gains that take it towards the voice's nearest frames."""
    keys = torch.from_numpy(_search_keys(envelopes, is_speech))
    speech = torch.from_numpy(is_speech)
    similarity = keys @ torch.from_numpy(spectra.keys).T
    # Some of the voice's frames are fairly close to everything. Left unchecked, they would blur every phone.
    similarity -= 0.5 * similarity[speech].topk(min(10, is_speech.sum()), dim=0).values.mean(dim=0)
    exact = _shape(_mean_of_nearest(spectra.envelopes, similarity, VOICE_NEIGHBOURS) - envelopes)
    exact[~is_speech] = exact[is_speech].mean(axis=0)

    # An English speaker's nearest match to a French vowel is another vowel, and copying its formants changes
    # the word. Among the formants, a frame is moved only as far as similar frames are on average.
    shared = _mean_of_nearest(exact[is_speech], keys @ keys[speech].T, TAKE_NEIGHBOURS)
    among_formants = np.interp(mel_centres_hz(BANDS), FORMANTS_HZ, [0, 1, 1, 0])
    gains = among_formants * shared + (1 - among_formants) * exact
    return gaussian_filter(gains, SMOOTHING, mode="nearest").clip(-PER_FRAME_LIMIT_DB, PER_FRAME_LIMIT_DB)


def _mean_of_nearest(rows: Frames, similarity: torch.Tensor, count: int) -> Frames:
    return rows[similarity.topk(min(count, len(rows))).indices.numpy()].mean(axis=1)


def _envelopes(audio: Audio) -> tuple[Frames, NDArray[np.bool_]]:
    """Mel spectra in dB, and which of them are speech."""
    power = mel_power(at_level(audio.at_rate(RATE), -23).samples, BANDS) + np.float32(1e-9)
    return 10 * np.log10(power), speech_frames(10 * np.log10(power.sum(axis=1)), range_db=35)


def _shape(decibels: Frames) -> Frames:
    return decibels - decibels.mean(axis=-1, keepdims=True)


def _search_keys(envelopes: Frames, is_speech: NDArray[np.bool_]) -> Frames:
    """Cepstra in context, which identify the phone. Normalising them removes the speaker."""
    cepstra = dct(envelopes, norm="ortho")[:, :CEPSTRA]
    cepstra = (cepstra - cepstra[is_speech].mean(axis=0)) / (cepstra[is_speech].std(axis=0) + 1e-6)
    padded = np.pad(cepstra * np.linspace(1.5, 0.5, CEPSTRA), ((CONTEXT_FRAMES,) * 2, (0, 0)), "edge")
    keys = np.hstack([padded[i * CONTEXT_FRAMES :][: len(cepstra)] for i in range(3)])
    return (keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def _filter(take: Audio, gains_db: Frames) -> Audio:
    """Apply a gain for each frame and band, and give each frame back the energy that it had."""
    hop = frame_size(take.rate)
    window = torch.hann_window(5 * hop // 2)
    size = 1 << len(window).bit_length()
    spectrum = torch.stft(torch.tensor(take.samples), size, hop, len(window), window, return_complex=True)
    bins_hz, centres_hz = np.fft.rfftfreq(size, 1 / take.rate), mel_centres_hz(BANDS)
    bands_to_bins = np.array([np.interp(bins_hz, centres_hz, band) for band in np.eye(BANDS)])
    frames = np.arange(spectrum.shape[1]).clip(max=len(gains_db) - 1)
    filtered = spectrum * torch.from_numpy(10 ** (gains_db[frames] @ bands_to_bins / 20)).float().T
    filtered *= spectrum.abs().norm(dim=0) / filtered.abs().norm(dim=0).clamp(min=1e-12)
    return Audio(
        torch.istft(filtered, size, hop, len(window), window, length=len(take.samples)).numpy(), take.rate
    )
