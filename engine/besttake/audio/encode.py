"""The 16-bit files that besttake writes: FLAC in the store, WAV in a submission."""

import io
from typing import Literal

import numpy as np
import soundfile

from besttake.audio.sound import Audio

_FULL_SCALE = 32_768


def to_bytes(audio: Audio, container: Literal["WAV", "FLAC"]) -> bytes:
    """Samples that came from `from_bytes` are written back unchanged."""
    integers = np.clip(np.round(audio.samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
    buffer = io.BytesIO()
    soundfile.write(buffer, integers, audio.rate, subtype="PCM_16", format=container)
    return buffer.getvalue()


def from_bytes(data: bytes) -> Audio:
    samples, rate = soundfile.read(io.BytesIO(data), dtype="float32")
    return Audio(samples, rate)
