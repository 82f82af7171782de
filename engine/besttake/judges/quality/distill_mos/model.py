"""Run the makers' network without the work that their padding and overlapping windows cost."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import torch
from distillmos.sqa import SEQ_LEN, ConvTransformerSQAModel
from torch.nn.functional import pad

from besttake.audio.sound import Audio
from besttake.audio.spectra import RATE
from besttake.judges.quality.windows import window_starts
from besttake.metrics.score import BEST_MOS, WORST_MOS

FRAME_SAMPLES = 320
WINDOW_FRAMES = SEQ_LEN // FRAME_SAMPLES
REACH_FRAMES = 5
"""No sample further than this from a frame bears on its convolutional features."""


class DistillMos:
    def __init__(self, weights: Path, device: str) -> None:
        # Its own loading prints to standard output.
        network = ConvTransformerSQAModel(load_weights=False)
        network.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True)["model"])
        self._network, self._device = network.to(device).eval(), device

    def predict_mos(self, clips: Sequence[Audio]) -> list[float]:
        return [self._predict(clip) for clip in clips]

    @torch.inference_mode()
    def _predict(self, clip: Audio) -> float:
        """The mean over the fewest windows that cover the clip. The makers start one every second."""
        samples = torch.tensor(clip.at_rate(RATE).samples, device=self._device)
        starts = window_starts(len(samples), SEQ_LEN)
        features = torch.cat([self._features(samples[start : start + SEQ_LEN]) for start in starts])
        share = self._network.transformer_pool_attn(features.transpose(1, 2)).mean().item()
        return WORST_MOS + (BEST_MOS - WORST_MOS) * float(share)

    def _features(self, samples: torch.Tensor) -> torch.Tensor:
        """Those of the samples padded with silence to a whole window, on which the network was trained.

        Away from the speech and from the window's end every silent frame is the same, so one is repeated.
        """
        frames = min(WINDOW_FRAMES, ceil(len(samples) / FRAME_SAMPLES) + 2 * REACH_FRAMES + 1)
        padded = pad(samples / (samples.abs().max() + 1e-8), (0, frames * FRAME_SAMPLES - len(samples)))
        repeats = torch.ones(frames, dtype=torch.long, device=self._device)
        repeats[-REACH_FRAMES - 1] += WINDOW_FRAMES - frames
        features: torch.Tensor = self._network.cnn(padded[None])
        return features.repeat_interleave(repeats, dim=2)
