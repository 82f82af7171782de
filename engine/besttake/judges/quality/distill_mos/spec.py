"""Distill-MOS's entry, and where its weights come from."""

from collections.abc import Sequence

from besttake.judges.protocol import QualityJudge, QualityJudgeSpec
from besttake.models.licences import MIT
from besttake.models.weights import Files, InPackage, Pretrained, Weights

PACKAGE = "distillmos"
WEIGHTS_FILE = "distill_mos_v7.pt"


class DistillMosSpec(QualityJudgeSpec):
    pretrained = (Pretrained(PACKAGE, MIT),)
    required_files = (WEIGHTS_FILE,)
    packages = (PACKAGE,)
    rate = 16_000
    is_light = True

    @property
    def files(self) -> Sequence[Files]:
        if self.model == PACKAGE:
            return [InPackage(PACKAGE, self.required_files, folder="weights")]
        return super().files

    def batch_size(self, device: str) -> int:
        return 64 if device.startswith("cuda") else 1

    def load(self, weights: Sequence[Weights], device: str) -> QualityJudge:
        from besttake.judges.quality.distill_mos.model import DistillMos

        return DistillMos(weights[0].folder / WEIGHTS_FILE, device)
