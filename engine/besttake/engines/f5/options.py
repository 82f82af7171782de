"""F5's table in a job file."""

from pathlib import PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from besttake.engines.f5.checkpoints import Version
from besttake.engines.spec import EngineOptions
from besttake.settings import Source

Precision = Literal["fp16", "bf16", "fp32"]


def _inside_model(name: str) -> str:
    path = PurePosixPath(name)
    if not path.name or path.is_absolute() or ".." in path.parts:
        raise ValueError("should name a file inside the model's folder, which is set by model")
    return str(path)


FileName = Annotated[str, AfterValidator(_inside_model)]


class Options(EngineOptions):
    """The `[engines.f5]` table. What is left unset comes from the checkpoint's row or its folder."""

    weights: FileName | None = None
    vocab: FileName | None = None
    version: Version | None = None
    pinyin: bool | None = None
    lowercase: bool | None = None
    kana: bool | None = None
    ema: bool | None = None
    vocoder: Source | None = None
    steps: int = Field(default=32, ge=1, le=256)
    guidance: float = Field(default=2.0, ge=0, le=10)
    speed: float = Field(default=1.0, ge=0.5, le=2)
    precision: Precision = "fp16"
    """Of the arithmetic on CUDA. Other devices use fp32."""
    batch_frames: int = Field(default=24_000, ge=1)
    """The most mel frames in one batch, slices included. A second is about 94 frames."""
    compile: bool | None = None
    """If unset, on a card, for a job that is long enough to repay it."""
