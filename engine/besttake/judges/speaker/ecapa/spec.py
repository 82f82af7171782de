"""Which SpeechBrain speaker model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from besttake.judges.protocol import SpeakerJudge
from besttake.models.weights import Files, Weights

RATE = 16_000
CONFIG_FILE = "hyperparams.yaml"
WEIGHTS_FILE = "embedding_model.ckpt"


@dataclass(frozen=True)
class EcapaSpec:
    source: str = "speechbrain/spkrec-ecapa-voxceleb"

    name: ClassVar[str] = "ecapa"
    rate: ClassVar[int] = RATE

    @property
    def files(self) -> Sequence[Files]:
        return [Files(self.source, (CONFIG_FILE, WEIGHTS_FILE))]

    def batch_size(self, device: str) -> int:
        return 16 if device == "cpu" else 128

    def load(self, weights: Sequence[Weights], device: str) -> SpeakerJudge:
        from besttake.judges.speaker.ecapa.encoder import SpeakerEncoder

        # A CPU is no faster for packing, and without it gives the same bits whatever the batch.
        return SpeakerEncoder(weights[0].folder, device, may_pack=device != "cpu")
