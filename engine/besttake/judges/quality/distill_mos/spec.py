"""Distill-MOS's entry, and where its weights come from."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from besttake.errors import ModelError
from besttake.judges.protocol import QualityJudge, QualityJudgeSpec
from besttake.models.licences import MIT
from besttake.models.weights import Files, Pretrained, Weights, model_digest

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
        return [_InPackage(PACKAGE, self.required_files)] if self.model == PACKAGE else super().files

    def batch_size(self, device: str) -> int:
        return 16 if device.startswith("cuda") else 1

    def load(self, weights: Sequence[Weights], device: str) -> QualityJudge:
        from besttake.judges.quality.distill_mos.model import DistillMos

        return DistillMos(weights[0].folder / WEIGHTS_FILE, device)


class _InPackage(Files):
    """The makers' package holds the weights. It is found without importing it, which would import torch."""

    def fetch(self) -> Weights:
        package = find_spec(PACKAGE)
        folder = Path(package.origin).with_name("weights") if package and package.origin else None
        if not (folder and (folder / WEIGHTS_FILE).is_file()):
            raise ModelError(
                f"The package {PACKAGE} is missing or damaged. Reinstall it, or give --quality none."
            )
        return Weights(PACKAGE, folder, model_digest(folder / WEIGHTS_FILE)[:32], (WEIGHTS_FILE,))

    def is_cached(self) -> bool:
        return True
