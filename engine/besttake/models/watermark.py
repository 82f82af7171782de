"""Resemble AI's Perth watermark. It says that speech is synthetic, and carries no message."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

from besttake.audio.sound import Audio
from besttake.errors import InputError
from besttake.models.weights import Model, Spec, Weights

RATE = 32_000
_PADDING = RATE // 10  # Perth drops a last partial frame, and fails on less than a window.
_INSTALL = "Install besttake[watermark], as in: uv sync --extra watermark"


class WatermarkSpec(Spec["Watermarker"]):
    """Its weights come in its wheel."""

    def load(self, weights: Sequence[Weights], device: str) -> "Watermarker":
        # The package's own export is silently None when an import fails.
        from perth.perth_net.perth_net_implicit.perth_watermarker import PerthImplicitWatermarker

        with redirect_stdout(io.StringIO()):
            return Watermarker(PerthImplicitWatermarker(device=device))


def watermark_model() -> Model:
    if not (find_spec("perth") and find_spec("pkg_resources")):
        raise InputError(f"--watermark needs Perth and a setuptools older than 81. {_INSTALL}")
    return Model(WatermarkSpec("perth"), (), {"version": version("resemble-perth")})


@dataclass(frozen=True)
class Watermarker:
    perth: Any

    def apply(self, audio: Audio) -> Audio:
        """Only the change is resampled, so the audio keeps its length and all that it has above 16 kHz."""
        import torch

        plain = np.pad(audio.at_rate(RATE).samples, (0, _PADDING))
        with torch.inference_mode():
            watermarked = self.perth.apply_watermark(plain, RATE)
        change = Audio(watermarked - plain[: len(watermarked)], RATE).at_rate(audio.rate)
        return Audio(audio.samples + change.samples[: len(audio.samples)], audio.rate)

    def strength(self, audio: Audio) -> float:
        """From 0 to 1. Perth takes more than a half to mean a watermark."""
        import torch

        samples = np.pad(audio.at_rate(RATE).samples, (0, _PADDING))
        with torch.inference_mode():
            return float(self.perth.get_watermark(samples, RATE, round=False))
