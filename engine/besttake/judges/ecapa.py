"""The ecapa speaker judge: SpeechBrain's ECAPA-TDNN, trained on VoxCeleb."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from besttake.audio.sound import Audio
from besttake.errors import ModelError, first_line
from besttake.judges.protocol import Embedding, SpeakerJudge
from besttake.weights import Files, Weights

RATE = 16_000
_CONFIG = "hyperparams.yaml"
_WEIGHTS = "embedding_model.ckpt"
_SHORTEST_SAMPLES = RATE // 10  # The convolutions fail on fewer than 640.


@dataclass(frozen=True)
class EcapaSpec:
    source: str = "speechbrain/spkrec-ecapa-voxceleb"

    name: ClassVar[str] = "ecapa"
    rate: ClassVar[int] = RATE

    @property
    def files(self) -> Sequence[Files]:
        return [Files(self.source, (_CONFIG, _WEIGHTS))]

    def batch_size(self, device: str) -> int:
        return 16 if device == "cpu" else 128

    def load(self, weights: Sequence[Weights], device: str) -> SpeakerJudge:
        with warnings.catch_warnings(action="ignore"):
            _import_speechbrain()
            return EcapaJudge(weights[0].folder, device)


class EcapaJudge:
    def __init__(self, folder: Path, device: str) -> None:
        import torch
        from hyperpyyaml import load_hyperpyyaml

        # SpeechBrain's own loader goes to the hub even for a local folder, and wants a classifier besides.
        try:
            modules = load_hyperpyyaml((folder / _CONFIG).read_text(encoding="utf-8"))["modules"]
            parts = [modules[name] for name in ("compute_features", "mean_var_norm", "embedding_model")]
            parts[-1].load_state_dict(torch.load(folder / _WEIGHTS, map_location="cpu", weights_only=True))
        except (
            Exception
        ) as error:  # A damaged file can raise almost anything from zip, pickle, YAML or torch.
            reason = first_line(error).partition(". ")[0][:120]
            raise ModelError(
                f"{folder}: not a SpeechBrain speaker model of plain tensors ({reason}). "
                "Download it again, or name another."
            ) from error
        self._features, self._centre, self._network = (part.eval().to(device) for part in parts)
        self._device = device

    def embed(self, clips: Sequence[Audio]) -> list[Embedding]:
        # One at a time, because padding shifts an embedding even when the network is told the lengths.
        return [self._embed(clip) for clip in clips]

    def _embed(self, clip: Audio) -> Embedding:
        import torch

        samples = clip.at_rate(RATE).samples
        samples = np.pad(samples, (0, max(0, _SHORTEST_SAMPLES - len(samples))))
        with torch.inference_mode():
            batch = torch.tensor(samples[None], dtype=torch.float32, device=self._device)
            whole = torch.ones(1, device=self._device)
            embedding = self._network(self._centre(self._features(batch), whole), whole).flatten()
            return torch.nn.functional.normalize(embedding, dim=0).cpu().numpy()


def _import_speechbrain() -> None:
    """Import SpeechBrain, and undo what that does to the other models in the process."""
    import torch

    tf32 = torch.backends.cuda.matmul.allow_tf32
    from speechbrain.utils.importutils import DeprecatedModuleRedirect

    # It turns TF32 on for everyone, which would make a take depend on whether this judge had loaded yet.
    torch.backends.cuda.matmul.allow_tf32 = tf32
    # Its stand-ins for renamed modules import optional packages when touched, so they raise ImportError
    # in any code that walks sys.modules, as pickle does.
    for name, module in list(sys.modules.items()):
        if type(module) is DeprecatedModuleRedirect:
            del sys.modules[name]
