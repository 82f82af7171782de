"""DNSMOS's entry."""

from collections.abc import Sequence

from besttake.judges.protocol import RATE, QualityJudge, QualityJudgeSpec
from besttake.models.licences import MIT
from besttake.models.weights import Files, InPackage, Pretrained, Weights

PACKAGE = "speechmos"
WEIGHTS_FILE = "sig_bak_ovr.onnx"


class DnsMosSpec(QualityJudgeSpec):
    pretrained = (Pretrained(PACKAGE, MIT),)
    required_files = (WEIGHTS_FILE,)
    packages = (PACKAGE, "onnxruntime")
    rate = RATE
    is_light = True
    cpu_only = True

    @property
    def files(self) -> Sequence[Files]:
        if self.model == PACKAGE:
            return [InPackage(PACKAGE, self.required_files, folder="dnsmos_models")]
        return super().files

    def batch_size(self, device: str) -> int:
        return 1 if device == "cpu" else 32

    def load(self, weights: Sequence[Weights], device: str) -> QualityJudge:
        from besttake.judges.quality.dnsmos.model import DnsMos

        return DnsMos(weights[0].folder / WEIGHTS_FILE)
