"""The network of Wan et al., "Generalized End-to-End Loss for Speaker Verification"."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from besttake.audio.levels import at_level, without_pauses
from besttake.audio.sound import Audio
from besttake.audio.spectra import RATE, mel_power
from besttake.judges.protocol import Embedding

BANDS = 40
WIDTH = 256
LEVEL_DB = -30.0  # The input is power, not log power, so the level of training matters.
WINDOW_FRAMES = 160
WINDOWS_PER_PASS = 128


class Ge2e(torch.nn.Module):
    def __init__(self, weights: Path, device: str) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(BANDS, WIDTH, num_layers=3, batch_first=True)
        self.linear = torch.nn.Linear(WIDTH, WIDTH)
        state = torch.load(weights, map_location="cpu", weights_only=True)["model_state"]
        self.load_state_dict({name: state[name] for name in self.state_dict()})
        self.to(device).eval()

    def embed(self, clips: Sequence[Audio]) -> list[Embedding]:
        return [self._embed(clip) for clip in clips]

    @torch.inference_mode()
    def _embed(self, clip: Audio) -> Embedding:
        speech = without_pauses(at_level(clip.at_rate(RATE), LEVEL_DB))
        mel = torch.from_numpy(mel_power(speech, BANDS)).to(self.linear.weight.device)
        # Windows overlap by about half and are spread evenly, so that none needs padding.
        slack = max(0, len(mel) - WINDOW_FRAMES)
        starts = np.linspace(0, slack, 1 + -(-slack // (WINDOW_FRAMES // 2))).astype(int)
        windows = torch.stack([mel[start : start + WINDOW_FRAMES] for start in starts])
        states = torch.cat([self.lstm(part)[1][0][-1] for part in windows.split(WINDOWS_PER_PASS)])
        return normalize(normalize(self.linear(states).relu()).mean(dim=0), dim=0).cpu().numpy()
