"""Shorten the silences of a slice or a take, to the sample as OmniVoice's makers do.

They work on 16-bit samples, in whole milliseconds.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from besttake.audio.sound import Samples
from besttake.engines.omnivoice.config import RATE

FULL_SCALE = 32_768
SILENT_RMS = 104
"""-50 dBFS."""
HOP_MS = 10
FADE_S = MARGIN_S = 0.1
_MS = RATE // 1000


def shorten_silences(samples: Samples, pause_ms: int, start_ms: int, end_ms: int) -> Samples:
    """Keep `pause_ms` of silence on either side of each sound, and the other two at the ends."""
    length_ms = round(1000 * (len(samples) / RATE))
    whole = np.pad(samples, (0, _MS))[: length_ms * _MS]
    rows = (whole * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16).reshape(-1, _MS)
    energies = np.square(rows, dtype=np.int64).sum(1)
    kept = np.flatnonzero(maximum_filter1d(_is_sound(energies, pause_ms), 2 * pause_ms + 1, mode="constant"))
    kept = kept[max(0, _leading_silence_ms(energies[kept]) - start_ms) :]
    kept = kept[: len(kept) - max(0, _leading_silence_ms(energies[kept[::-1]]) - end_ms)]
    return np.divide(rows[kept].ravel(), FULL_SCALE, dtype=np.float32)


def with_soft_ends(samples: Samples) -> Samples:
    fade = np.linspace(0, 1, min(round(FADE_S * RATE), len(samples) // 2), dtype=np.float32)
    envelope = np.concatenate([fade, np.ones(len(samples) - 2 * len(fade), np.float32), fade[::-1]])
    return np.pad(samples * envelope, round(MARGIN_S * RATE))


def _is_sound(energies: NDArray[np.int64], window_ms: int) -> NDArray[np.bool_]:
    """A millisecond is sound unless some window that holds it is silent as a whole."""
    is_sound, last = np.ones(len(energies), bool), len(energies) - window_ms
    if last >= 0:
        starts, totals = np.append(np.arange(0, last, HOP_MS), last), np.append(0, energies.cumsum())
        for start in starts[totals[starts + window_ms] - totals[starts] < SILENT_RMS**2 * window_ms * _MS]:
            is_sound[start : start + window_ms] = False
    return is_sound


def _leading_silence_ms(energies: NDArray[np.int64]) -> int:
    starts = range(0, len(energies), HOP_MS)
    is_loud = (energies[start : start + HOP_MS].mean() >= SILENT_RMS**2 * _MS for start in starts)
    return next((start for start, loud in zip(starts, is_loud, strict=True) if loud), len(energies))
