"""What the training processes are told: one network, its data, and how to go about it."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from besttake.settings import Settings


class Recipe(Settings):
    """docs/adapt.md describes each setting."""

    steps: int = Field(ge=1)
    learning_rate: float = Field(gt=0, le=1)
    schedule: Literal["constant", "linear", "cosine"]
    warmup_share: float = Field(ge=0, le=1)
    batch_s: float = Field(gt=0)
    accumulate: int = Field(default=1, ge=1)
    clip_norm: float = Field(default=1.0, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)
    evaluations: int = Field(default=20, ge=1)
    average: int = Field(default=5, ge=1)
    precision: Literal["bf16", "fp16", "fp32"] = "bf16"
    seed: int = 0


class Example(BaseModel):
    key: str
    """Of its audio and its words."""
    audio: Path
    spoken: str
    seconds: float
    language: str
    place: str


class Lesson(BaseModel):
    engine: str
    name: str
    """Among a job's lessons: a language, or a part of the model."""
    base: Path
    details: dict[str, Any]
    """The engine's own."""
    recipe: Recipe
    train: list[Example]
    dev: list[Example]
    work: Path
    """For its checkpoints."""
    features: Path
    """For the examples once encoded. Lessons with the same examples may share it."""
    export: Path
    """For the files that differ from the base's."""
