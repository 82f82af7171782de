"""The mel spectrogram that F5 and its vocoder share, and a slice in that form."""

from dataclasses import dataclass

import torch
from f5_tts.model.modules import MelSpec
from torch import Tensor
from torchaudio.functional import resample

from besttake.audio.sound import Audio

RATE = 24_000
HOP = 256
BANDS = 100
FRAMES_PER_S = RATE / HOP

_TRAINING_RMS = 0.1
_SILENT_RMS = 1e-4
_PAUSE_S = 0.05


@dataclass(frozen=True, eq=False)
class SliceMel:
    mel: Tensor
    """Frames × bands, on the CPU."""
    gain: float
    """What the slice was multiplied by, and so what its takes are divided by."""


def slice_mel(audio: Audio) -> SliceMel:
    samples = torch.tensor(audio.samples, dtype=torch.float32)
    # As in F5, a quiet slice is raised to the level of the training data and a loud one is left alone.
    gain = _TRAINING_RMS / samples.square().mean().sqrt().clamp(_SILENT_RMS, _TRAINING_RMS).item()
    # Without a pause, the take starts by finishing the slice's last sound.
    samples = torch.nn.functional.pad(samples * gain, (0, round(_PAUSE_S * audio.rate)))
    analyse = MelSpec(hop_length=HOP, n_mel_channels=BANDS, target_sample_rate=RATE)
    return SliceMel(analyse(resample(samples, audio.rate, RATE)[None])[0].T, gain)
