"""Kokoro's table in a job file, and the variants that it leaves to the audition."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from besttake.engines.spec import EngineOptions
from besttake.settings import Source

SOURCE = "onnx-community/Kokoro-82M-v1.0-ONNX"
USUAL_ACCENT = 0.7
VARIANTS: Mapping[str, tuple[float, float | None]] = {
    "learnt": (1.0, None),
    "learnt, filtered": (1.0, 0.4),
    "mostly learnt": (0.85, None),
    "filtered": (0.0, 1.0),
    "plain": (0.0, None),
}
"""For each, the share that is used of what has been learnt, and the filter's strength if there is one."""


class Options(EngineOptions):
    model: Source = SOURCE
    speed: float = Field(default=1.0, ge=0.6, le=1.5)
    learning_steps: int = Field(default=160, ge=0, le=10_000)
    """Of 2 s of the voice each. At 0 nothing is learnt."""
    strength: float | None = Field(default=None, ge=0, le=2)
    """Of the filter towards the voice's own frames. Unless it is set, the audition decides."""
    accent: float | None = Field(default=None, ge=0, le=1)
    """How far the accent is moved towards a native reader's. More is more intelligible, and less similar."""

    @property
    def variants(self) -> Sequence[str]:
        """The names in `VARIANTS`, less those that these options make the same as another."""
        possible = (name for name, (amount, _) in VARIANTS.items() if self.learning_steps or not amount)
        distinct: dict[tuple[float, float | None], str] = {}
        for name in possible:
            distinct.setdefault(self.amounts(name), name)
        return list(distinct.values())

    def accent_in(self, language: str) -> float:
        """The accent for a language. Chinese is as clear with none."""
        usual = 0.0 if language == "zh" else USUAL_ACCENT
        return usual if self.accent is None else self.accent

    def amounts(self, variant: str) -> tuple[float, float | None]:
        amount, strength = VARIANTS[variant or self.variants[0]]
        return amount, strength if self.strength is None else self.strength
