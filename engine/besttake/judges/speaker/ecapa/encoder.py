"""Embeddings from a SpeechBrain speaker model: many clips at once if it is an ECAPA-TDNN."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from besttake.audio.sound import Audio, Samples
from besttake.judges.protocol import RATE, Embedding
from besttake.judges.speaker.ecapa.checkpoint import load_modules
from besttake.judges.speaker.ecapa.packed import can_pack, embed_packed
from besttake.models.cuda import varying_shapes

# SpeechBrain's convolutions fail on fewer than 640.
SHORTEST_SAMPLES = RATE // 10
# At the published sizes, a second takes up to 5 MB of activations.
PASS_S = 80


class SpeakerEncoder:
    def __init__(self, folder: Path, device: str, may_pack: bool) -> None:
        self._modules, self._device = load_modules(folder, device), device
        self.is_packed = may_pack and can_pack(self._modules, SHORTEST_SAMPLES)

    @torch.inference_mode()
    def embed(self, clips: Sequence[Audio]) -> list[Embedding]:
        if not clips:
            return []
        waves = [_long_enough(clip.at_rate(RATE).samples) for clip in clips]
        with varying_shapes():
            if self.is_packed:
                parts = [embed_packed(self._modules, each, self._device) for each in _passes(waves)]
            else:
                # Padding would shift an embedding, even when the network is given the lengths.
                parts = [self._embed_alone(wave) for wave in waves]
        return list(normalize(torch.cat(parts)).cpu().numpy())

    def _embed_alone(self, wave: Samples) -> Tensor:
        features, norm, network = self._modules
        batch = torch.tensor(wave[None], dtype=torch.float32, device=self._device)
        whole = torch.ones(1, device=self._device)
        return network(norm(features(batch), whole), whole).reshape(1, -1)


def _passes(waves: Sequence[Samples]) -> Iterator[Sequence[Samples]]:
    """A clip that is longer than a pass has one to itself."""
    start = samples = 0
    for index, wave in enumerate(waves):
        if samples and samples + len(wave) > PASS_S * RATE:
            yield waves[start:index]
            start, samples = index, 0
        samples += len(wave)
    yield waves[start:]


def _long_enough(samples: Samples) -> Samples:
    missing = SHORTEST_SAMPLES - len(samples)
    return np.pad(samples, (0, missing)) if missing > 0 else samples
