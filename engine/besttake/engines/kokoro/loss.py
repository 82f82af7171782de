"""How far the decoder's speech is from the real speech that it should rebuild.

Alignment is never exact, so frames are compared on coarse spectral envelopes alone. That by itself blurs the
speech, so a finer spectrum's distribution is matched too, which needs no alignment. The recording's noise is
not learnt: where it hides the speech, only being louder than the recording counts.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, normalize
from torchaudio.functional import create_dct, melscale_fbanks

from besttake.engines.kokoro.model import RATE

FFT_SIZE, FFT_HOP = 1024, 256
TOP_HZ = 7600
"""Many recordings are sampled at 16 kHz, and have nothing above this."""
COARSE_BANDS, FINE_BANDS, CEPSTRA = (24, 48), 64, 40
MOMENTS_WEIGHT, HIGH_BAND_WEIGHT = 0.5, 0.05
_FLOOR = (1e-5 * FFT_SIZE) ** 2


class SpectralLoss:
    def __init__(self, recordings: Sequence[Tensor], device: str) -> None:
        self._window = torch.hann_window(FFT_SIZE, device=device)
        self._fine, *self._coarse = (
            melscale_fbanks(FFT_SIZE // 2 + 1, 0, TOP_HZ, bands, RATE).T.to(device)
            for bands in (FINE_BANDS, *COARSE_BANDS)
        )
        self._dct = create_dct(CEPSTRA, FINE_BANDS, "ortho").T[1:].to(device)
        self._noise = _noise([self._power(each) for each in recordings])

    def __call__(self, made_wave: Tensor, real_wave: Tensor) -> Tensor:
        made, real = self._power(made_wave), self._power(real_wave)
        # From 0 in a pause to 1 in speech, for a recording at the decoder's own level.
        is_speech = ((_log((self._coarse[0] @ real).sum(0)) - 0.5) / 1.5).clamp(0, 1)
        first, second = (self._envelope_error(bank, made, real, is_speech) for bank in self._coarse)

        weights = is_speech / is_speech.sum().clamp(min=20)
        made_moments, real_moments = (self._moments(each, weights) for each in (made + self._noise, real))
        moments = torch.stack([(a - b).abs().mean() for a, b in zip(made_moments, real_moments, strict=True)])

        # Nothing above says what belongs in the highest band, so it is only kept from outgrowing the next.
        top = TOP_HZ * FFT_SIZE // RATE
        excess = _log(made[top:].mean(0)) - _log(real[top * 3 // 4 : top].mean(0))
        return (first + second) / 2 + MOMENTS_WEIGHT * moments.sum() + HIGH_BAND_WEIGHT * excess.relu().mean()

    def _envelope_error(self, bank: Tensor, made: Tensor, real: Tensor, is_speech: Tensor) -> Tensor:
        made, real, noise = bank @ made, bank @ real, bank @ self._noise
        snr_db = 10 * (real / (noise + _FLOOR)).log10()
        trust = is_speech * ((snr_db - 2) / 6).clamp(0, 1)
        error = _log(made) - _log(torch.maximum(real - noise, 0.1 * real))
        return (error.abs() * trust / is_speech.mean().clamp(min=0.3) + error.relu() * (1 - trust)).mean()

    def _moments(self, power: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The mean spectral shape, and each cepstral coefficient's global variance, as a log deviation."""
        shape = _log(self._fine @ power)
        shape = shape - shape.mean(0)
        mean = (shape * weights).sum(1, keepdim=True)
        variance = ((self._dct @ (shape - mean)).square() * weights).sum(1)
        return mean, (variance + 1e-3).log() / 2

    def _power(self, wave: Tensor) -> Tensor:
        return _power(wave, FFT_SIZE, FFT_HOP, self._window)


class TextureLoss:
    """The sliced Wasserstein distance between the two's patches of a fine mel spectrogram.

    The patches are projected on random directions and sorted, so it does not matter where each one comes.
    """

    SIZE, WINDOW, HOP, BANDS = 768, 600, 240, 80
    PATCH, DIRECTIONS = (0, 2, 4), 256
    """A patch's frames, from its first."""
    FLOOR = 1e-5

    def __init__(self, recordings: Sequence[Tensor], device: str) -> None:
        self._window = torch.hann_window(self.WINDOW, device=device)
        self._bank = melscale_fbanks(self.SIZE // 2 + 1, 20, TOP_HZ, self.BANDS, RATE).T.to(device)
        self._noise = _noise([self._mels(each) for each in recordings])
        self._generator = torch.Generator().manual_seed(0)

    def __call__(self, made_wave: Tensor, real_wave: Tensor) -> Tensor:
        made = self._patches(self._mels(made_wave) + self._noise)
        real = self._patches(torch.maximum(self._mels(real_wave), self._noise))
        directions = normalize(torch.randn(self.DIRECTIONS, len(made), generator=self._generator)).to(made)
        return ((directions @ made).sort().values - (directions @ real).sort().values).abs().mean()

    def _patches(self, mels: Tensor) -> Tensor:
        """Less most of each frame's level and half of its envelope, so that the fine structure counts."""
        shape = _log(mels, self.FLOOR)
        shape = shape - 0.8 * shape.mean(0)
        shape = shape - 0.5 * avg_pool1d(shape.T, 9, 1, 4, count_include_pad=False).T
        count = shape.shape[1] - self.PATCH[-1]
        return torch.cat([shape[:, offset : offset + count] for offset in self.PATCH])

    def _mels(self, wave: Tensor) -> Tensor:
        return self._bank @ _power(wave, self.SIZE, self.HOP, self._window)


def _power(wave: Tensor, size: int, hop: int, window: Tensor) -> Tensor:
    spectrum = torch.stft(wave.to(window.device), size, hop, len(window), window, return_complex=True)
    return torch.view_as_real(spectrum).square().sum(-1)


def _noise(spectrograms: list[Tensor]) -> Tensor:
    """The mean power of the quietest tenth of the frames."""
    power = torch.cat(spectrograms, 1)
    levels = power.sum(0)
    return power[:, levels <= levels.quantile(0.1)].mean(1, keepdim=True)


def _log(power: Tensor, floor: float = _FLOOR) -> Tensor:
    """Of the magnitude."""
    return (power + floor).log() / 2
