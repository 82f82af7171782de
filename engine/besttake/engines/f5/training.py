"""How F5 is fine-tuned: the whole network, with a row for each new character."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from besttake.engines.f5.tokens import read_vocabulary
from besttake.engines.training import Paths, Schedule, Task, TrainingData, TrainingJob, TrainingPlan
from besttake.errors import InputError
from besttake.models.weights import fetch

TRAINABLE = "besttake.engines.f5.trainable:F5Trainable"


class F5Job(TrainingJob):
    steps: int = Field(default=10_000, ge=1)
    learning_rate: float = Field(default=5e-5, gt=0, le=1)
    schedule: Schedule = "linear"
    warmup_share: float = Field(default=0.32, ge=0, le=1)
    batch_s: float = Field(default=80, gt=0)
    arm: Literal["direct", "mix", "scratch"] = "direct"
    source_data: Paths = Field(default_factory=list)
    source_language: str = "en"
    recompute: bool = False

    location_fields = TrainingJob.location_fields | {"source_data"}
    memory_fields = TrainingJob.memory_fields | {"recompute"}

    def mixed_in(self) -> tuple[Sequence[Path], str]:
        if (self.arm == "mix") != bool(self.source_data):
            raise InputError('The arm "mix" and source_data go together. Give both, or neither.')
        return self.source_data, self.source_language

    def plan(self, bases: Mapping[str, Any], data: TrainingData) -> TrainingPlan:
        spec = bases[data.languages[0]]
        checkpoint, train = spec.checkpoint, data.train + data.source
        model, vocoder = fetch(spec)
        vocabulary = read_vocabulary(model, checkpoint)
        symbols, known = vocabulary.extended(example.spoken for example in train), vocabulary.size
        details = {"checkpoint": asdict(checkpoint), "symbols": symbols, "known": known}
        details |= {"from_scratch": self.arm == "scratch", "recompute": self.recompute}
        task = Task(
            name=self.engine,
            trainable=TRAINABLE,
            base=model.folder,
            train=train,
            dev=data.dev,
            details=details,
        )
        options = {"version": checkpoint.version, "pinyin": checkpoint.pinyin, **checkpoint.respelling}
        base = {
            "model": model.source,
            "vocoder": vocoder.source,
            "weights": checkpoint.weights,
            "vocab": checkpoint.vocab,
        }
        return TrainingPlan(
            tasks=[task],
            weights=[model, vocoder],
            copies={name: vocoder.folder / name for name in vocoder.files},
            trained_files=["vocab.txt", "model.safetensors"],
            options=options,
            bases=dict.fromkeys(data.languages, base | options | {"ema": checkpoint.ema}),
            notes=[f"The vocabulary has {known:,} symbols, and gains {len(symbols) - known:,}."],
        )
