"""VoxCPM2's entry: its checkpoint, languages and options."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from besttake.engines.protocol import Engine
from besttake.engines.spec import EngineSpec
from besttake.engines.voxcpm.config import RATE, Options
from besttake.models.licences import APACHE_2
from besttake.models.weights import Pretrained, Weights

GPU_SLOTS = 256
"""Its DiT is bound by arithmetic well before this, so more would only lengthen a job's last frames."""
CPU_SLOTS = 16


@dataclass(frozen=True)
class VoxCpmSpec(EngineSpec):
    language: str = field(compare=False)
    """The model is not told it, so all languages share one."""

    options_type = Options
    pretrained = (
        Pretrained(
            "openbmb/VoxCPM2",
            APACHE_2,
            "32279effe8c19989596f05d353d1447f51d9e915",
            {"model.safetensors": 4_580_080_592, "audiovae.pth": 376_951_122},
            parameters=2384e6,
        ),
    )
    required_files = ("config.json", "model.safetensors")
    extra_files = ("audiovae.*", "*.json")
    expected_files = ("audiovae.*", "tokenizer.json", "tokenizer_config.json")
    languages = (
        "ar da de el en es fi fr he hi id it ja km ko lo ms my nl no pl pt ru sv sw th tl tr vi zh".split()
    )
    rate = RATE
    packages = ("transformers",)

    @property
    def max_chunk_s(self) -> float:
        return 12.0  # Its voice drifts in long takes, and distorts from about 20 s.

    def batch_size(self, device: str) -> int:
        return GPU_SLOTS if device.startswith("cuda") else CPU_SLOTS

    def load(self, weights: Sequence[Weights], device: str) -> Engine:
        from besttake.engines.continuous.engine import ContinuousEngine
        from besttake.engines.voxcpm.model import VoxCpmModel

        return ContinuousEngine(VoxCpmModel(weights[0].folder, device, self.options))
