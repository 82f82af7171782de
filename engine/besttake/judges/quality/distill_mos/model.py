"""Run the makers' network without the work that their padding and overlapping windows cost."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np
import torch
from distillmos.sqa import ConvTransformerSQAModel
from torch import Tensor
from torch.nn.functional import pad

from besttake.audio.sound import Audio, Samples
from besttake.audio.spectra import RATE
from besttake.judges.quality.distill_mos.shapes import PASS_WINDOWS, WINDOW_SAMPLES
from besttake.judges.quality.windows import window_starts
from besttake.metrics.score import BEST_MOS, WORST_MOS
from besttake.models import cuda

FRAME_SAMPLES = 320
WINDOW_FRAMES = WINDOW_SAMPLES // FRAME_SAMPLES
REACH_FRAMES = 5
"""No sample further than this from a frame bears on its convolutional features."""


class DistillMos:
    def __init__(self, weights: Path, device: str) -> None:
        # Its own loading prints to standard output.
        network = ConvTransformerSQAModel(load_weights=False)
        network.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True)["model"])
        self._network, self._device = network.to(device).eval(), device
        self._hann = torch.hann_window(network.cnn.win_length).to(device)

    @torch.inference_mode()
    def predict_mos(self, clips: Sequence[Audio]) -> list[float]:
        """The mean over the fewest windows that cover each clip. The makers start one every second."""
        if not clips:
            return []
        by_clip = [_windows(clip) for clip in clips]
        windows = [window for of_clip in by_clip for window in of_clip]
        if cuda.wants_fixed_shapes(self._device):
            starts = range(0, len(windows), PASS_WINDOWS)
            passes = (self._stacked_features(windows[start : start + PASS_WINDOWS]) for start in starts)
        else:
            passes = (self._trimmed_features(window) for window in windows)
        shares = torch.cat([self._network.transformer_pool_attn(features.mT) for features in passes])
        scores = WORST_MOS + (BEST_MOS - WORST_MOS) * shares[: len(windows)].cpu().double()
        return [of_clip.mean().item() for of_clip in scores.split(list(map(len, by_clip)))]

    def _stacked_features(self, windows: Sequence[Samples]) -> Tensor:
        """Silence fills each window and the pass, so that a card only ever meets one shape."""
        stack = np.zeros((PASS_WINDOWS, WINDOW_SAMPLES), np.float32)
        for row, window in zip(stack, windows, strict=False):
            row[: len(window)] = window
        return self._features(cuda.upload(stack, self._device))

    def _trimmed_features(self, window: Samples) -> Tensor:
        """Those of the window padded with silence to its full length, on which the network was trained.

        Away from the speech and from the window's end every silent frame is the same, so one is repeated.
        """
        frames = min(WINDOW_FRAMES, ceil(len(window) / FRAME_SAMPLES) + 2 * REACH_FRAMES + 1)
        padded = np.pad(window, (0, frames * FRAME_SAMPLES - len(window)))
        repeats = torch.ones(frames, dtype=torch.long, device=self._device)
        repeats[-REACH_FRAMES - 1] += WINDOW_FRAMES - frames
        return self._features(cuda.upload(padded[None], self._device)).repeat_interleave(repeats, dim=2)

    def _features(self, waves: Tensor) -> Tensor:
        """The makers' `cnn`, which would upload its Hann window at every call, and so wait for the card."""
        cnn = self._network.cnn
        edge = (cnn.win_length - cnn.hop_length) // 2
        waves = pad(waves, (edge, edge), mode="reflect")
        spectra = torch.view_as_real(
            torch.stft(
                waves, cnn.win_length, cnn.hop_length, window=self._hann, center=False, return_complex=True
            )
        )
        magnitudes = spectra.square().sum(-1, keepdim=True).sqrt().clip(1e-12)
        return cnn.cnn((magnitudes**0.3 * spectra / magnitudes).permute(0, 3, 1, 2)).flatten(1, 2)


def _windows(clip: Audio) -> list[Samples]:
    """Each is scaled to a peak of 1."""
    samples = np.asarray(clip.at_rate(RATE).samples, np.float32)
    windows = (
        samples[start : start + WINDOW_SAMPLES] for start in window_starts(len(samples), WINDOW_SAMPLES)
    )
    return [window / (np.abs(window).max() + np.float32(1e-8)) for window in windows]
