"""Predict the Kokoro style that sounds most like a recording."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from besttake.audio.levels import at_level, without_pauses
from besttake.audio.pitch import voiced_pitch_hz
from besttake.audio.sound import Audio
from besttake.audio.spectra import RATE, mel_power
from besttake.engines.kokoro.model import Style
from besttake.judges.protocol import SpeakerJudge

EMBEDDING, QUARTILES, BANDS = 256, 3, 24
PITCH_WEIGHT = 0.12
SPECTRUM_WEIGHT = 0.015
RIDGE = 0.15
LENGTHS = np.array([1, 4, 8, 14, 22, 32, 46, 62, 81, 110, 150, 200, 300, 510])
"""The counts of phonemes at which the stock voices' drift is sampled."""
ACCENTS = ("es", "fr", "hi", "it", "pt", "zh")
"""The languages with stock voices. The map is fitted on English, so a style comes with an English accent."""

Array = NDArray[np.float32]


def speaker_features(audio: Audio, encoder: SpeakerJudge) -> Array:
    """The speaker embedding, the quartiles of log pitch (NaN for a whisper), and the mean spectrum."""
    pitch_hz = voiced_pitch_hz(audio)
    quartiles = np.percentile(np.log(pitch_hz), [25, 50, 75]) if len(pitch_hz) else np.full(QUARTILES, np.nan)
    speech = without_pauses(at_level(audio.at_rate(RATE), -23), margin_s=0)
    spectrum = np.log(mel_power(speech, BANDS) + 1e-9).mean(axis=0)
    return np.concatenate([*encoder.embed([audio]), quartiles, spectrum - spectrum.mean()], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class StyleMap:
    """A ridge regression from `speaker_features` to style, fitted by scripts/build_style_map.py."""

    centre: Array
    spread: Array
    slopes: Array
    mean_style: Style
    drift: Array
    """How the stock voices' styles change with a text's length: a row for each of `LENGTHS`."""
    accents: Array
    """From the mean style towards that of a language's own stock voices: a row for each of `ACCENTS`."""

    @classmethod
    def fit(cls, features: Array, styles: Array, drift: Array, accents: Array) -> "StyleMap":
        centre, spread = np.nanmean(features, axis=0), np.nanstd(features, axis=0)
        scaled = _scaled(features, centre, spread)
        gram = scaled.T @ scaled + RIDGE * np.eye(len(centre))
        slopes = np.linalg.solve(gram, scaled.T @ (styles - styles.mean(axis=0)))
        return cls(centre, spread, slopes.astype(np.float32), styles.mean(axis=0), drift, accents)

    @classmethod
    def load(cls, path: Path) -> "StyleMap":
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **vars(self))

    def predict(self, features: Array) -> Style:
        return self.mean_style + _scaled(features, self.centre, self.spread) @ self.slopes

    def accent(self, language: str) -> Style:
        if language == "en":
            return np.zeros_like(self.mean_style)
        # For a language with no stock voice, Italian's plain vowels are nearer than English's.
        return self.accents[ACCENTS.index(language if language in ACCENTS else "it")]


def for_length(style: Style, drift: Array, phonemes: int) -> Style:
    """Kokoro was trained with a style for each length of text, and a short one needs a very different one."""
    return style + np.array([np.interp(phonemes, LENGTHS, column) for column in drift.T], np.float32)


def _scaled(features: Array, centre: Array, spread: Array) -> Array:
    centred = np.nan_to_num(features - centre)
    scores = (centred[..., EMBEDDING:] / spread[EMBEDDING:]).clip(-3, 3)
    weights = np.repeat([PITCH_WEIGHT, SPECTRUM_WEIGHT], [QUARTILES, BANDS])
    return np.concatenate([centred[..., :EMBEDDING], scores * weights], axis=-1, dtype=np.float32)
