"""Embeddings from 80 mean-normalised Kaldi filter banks, as each toolkit's own inference computes them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torchaudio.compliance import kaldi

from besttake.audio.sound import Audio
from besttake.judges.protocol import RATE, Embedding, unit_length
from besttake.models.onnx_runtime import cpu_session, map_on_cores

BANDS = 80
SHORTEST_SAMPLES = RATE // 2
"""A shorter clip is repeated, since the networks pool a variance over frames that they have downsampled."""
WESPEAKER_INPUT = "feats"
"""The name that its exporter gives, and 3D-Speaker's does not."""


class FbankEncoder:
    def __init__(self, path: Path) -> None:
        self._session = cpu_session(path)
        first, *others = self._session.get_inputs()
        if others or len(first.shape) != 3 or first.shape[2] != BANDS or isinstance(first.shape[1], int):
            raise ValueError(
                f"{path.name} does not take any number of frames of {BANDS} filter banks, "
                "as 3D-Speaker's and WeSpeaker's models do"
            )
        self._input = first.name
        # WeSpeaker trains on 16-bit integers, and 3D-Speaker on floats with Kaldi's own window.
        self._scale, self._window = (32_768, "hamming") if first.name == WESPEAKER_INPUT else (1, "povey")

    def embed(self, clips: Sequence[Audio]) -> list[Embedding]:
        """One at a time, since the networks take no lengths, and padding would shift an embedding."""
        return map_on_cores(self._embed, [self._features(clip) for clip in clips])

    def _features(self, clip: Audio) -> NDArray[np.float32]:
        samples = clip.at_rate(RATE).samples
        wave = torch.tensor(np.resize(samples, max(len(samples), SHORTEST_SAMPLES)), dtype=torch.float32)
        banks = kaldi.fbank(self._scale * wave[None], num_mel_bins=BANDS, window_type=self._window)
        return (banks - banks.mean(0))[None].numpy()

    def _embed(self, features: NDArray[np.float32]) -> Embedding:
        # Where an export has two outputs, the embedding is the last.
        return unit_length(self._session.run(None, {self._input: features})[-1])
