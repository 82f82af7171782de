"""How far the decoder's speech is from the real speech that it should rebuild.

Alignment is never exact, so frames are compared on coarse spectral envelopes alone. That by itself blurs the
speech, so the mean and the variance of a finer spectrum are matched too, which needs no alignment. The
recording's noise is not learnt: where it hides the speech, only being louder than the recording counts.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torchaudio.functional import create_dct, melscale_fbanks

from besttake.engines.kokoro.model import RATE

FFT_SIZE, FFT_HOP = 1024, 256
TOP_HZ = 7600
"""Many recordings are sampled at 16 kHz, and have nothing above this."""
COARSE_BANDS, FINE_BANDS, CEPSTRA = (24, 48), 64, 40
MOMENTS_WEIGHT, HIGH_BAND_WEIGHT = 0.75, 0.05
_FLOOR = (1e-5 * FFT_SIZE) ** 2


class SpectralLoss:
    def __init__(self, recordings: Sequence[Tensor], device: str) -> None:
        self._window = torch.hann_window(FFT_SIZE, device=device)
        self._fine, *self._coarse = (
            melscale_fbanks(FFT_SIZE // 2 + 1, 0, TOP_HZ, bands, RATE).T.to(device)
            for bands in (FINE_BANDS, *COARSE_BANDS)
        )
        self._dct = create_dct(CEPSTRA, FINE_BANDS, "ortho").T[1:].to(device)
        power = torch.cat([self._power(each) for each in recordings], 1)
        levels = power.sum(0)
        self._noise = power[:, levels <= levels.quantile(0.1)].mean(1, keepdim=True)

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
        wave = wave.to(self._window.device)
        spectrum = torch.stft(wave, FFT_SIZE, FFT_HOP, window=self._window, return_complex=True)
        return torch.view_as_real(spectrum).square().sum(-1)


def _log(power: Tensor) -> Tensor:
    """Of the magnitude."""
    return (power + _FLOOR).log() / 2
