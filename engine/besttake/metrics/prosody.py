"""How like a voice's own a clip's pitch and energy are, whatever its words. See docs/scoring.md."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from besttake.audio.levels import FRAMES_PER_S, frame_levels, speech_frames, speech_level_db
from besttake.audio.pitch import pitch_track_hz
from besttake.audio.sound import Audio

QUANTILES = np.linspace(0.05, 0.95, 19)
MOVEMENT_FRAMES = 5
FEWEST_FRAMES = 5
LEAST_SPREADS = {"pitch": 1.0, "pitch movement": 0.25, "energy": 1.0, "energy movement": 1.0}
"""In semitones and dB, so that a voice with no variation does not make every difference infinite."""

Profile = Mapping[str, NDArray[np.float64]]
"""The quantiles of each feature that the audio has. A whisper has no pitch."""


def prosody_profile(audio: Audio) -> Profile:
    levels = frame_levels(audio)
    is_speech = speech_frames(levels)
    semitones = 12 * np.log2(pitch_track_hz(audio, 1 / FRAMES_PER_S))
    tracks = {
        "pitch": np.where(is_speech, np.resize(semitones, len(levels)), np.nan),
        "energy": np.where(is_speech, levels - speech_level_db(levels), np.nan),
    }
    for name, track in list(tracks.items()):
        tracks[f"{name} movement"] = track[MOVEMENT_FRAMES:] - track[:-MOVEMENT_FRAMES]
    present = {name: track[~np.isnan(track)] for name, track in tracks.items()}
    return {
        name: np.quantile(each, QUANTILES) for name, each in present.items() if len(each) >= FEWEST_FRAMES
    }


def prosody_similarity(clip: Profile, voice: Profile) -> float:
    """From 0 to 1. Each feature's Wasserstein distance is in the voice's own standard deviations."""
    if not voice or voice.keys() - clip.keys():
        return 0.0
    distances = [
        np.abs(clip[name] - own).mean() / max(own.std(), LEAST_SPREADS[name]) for name, own in voice.items()
    ]
    return float(np.exp(-np.mean(distances)))
