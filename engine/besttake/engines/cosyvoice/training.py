"""How CosyVoice is fine-tuned: its language model and then its flow decoder, or one of them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from besttake.engines.spec import EngineSpec
from besttake.engines.training import Schedule, Task, TrainingData, TrainingJob, TrainingPlan
from besttake.errors import InputError
from besttake.models.weights import fetch
from besttake.settings import ONE_OR_MORE

TOKENS_PER_S = 25
TRAINABLE = "besttake.engines.cosyvoice.trainable:CosyVoiceTrainable"


class CosyVoiceJob(TrainingJob):
    steps: int = Field(default=10_000, ge=1)
    learning_rate: float = Field(default=1e-5, gt=0, le=1)
    schedule: Schedule = "constant"
    warmup_share: float = Field(default=0, ge=0, le=1)
    batch_s: float = Field(default=40, gt=0)
    parts: Annotated[list[Literal["llm", "flow"]], ONE_OR_MORE] = Field(default=["llm", "flow"], min_length=1)
    max_tokens: int = Field(default=512, ge=1)

    def task_names(self, languages: Sequence[str]) -> list[str]:
        return [part for part in ("llm", "flow") if part in self.parts]

    def plan(self, bases: Mapping[str, EngineSpec], data: TrainingData) -> TrainingPlan:
        train, dev = (
            [each for each in split if each.seconds * TOKENS_PER_S <= self.max_tokens]
            for split in (data.train, data.dev)
        )
        if not (train and dev):
            raise InputError(f"No training or no dev clip fits max_tokens = {self.max_tokens}. Raise it.")
        (model,), parts = fetch(bases[data.languages[0]]), self.task_names(data.languages)
        plan = TrainingPlan(
            tasks=[
                Task(name=part, trainable=TRAINABLE, base=model.folder, train=train, dev=dev)
                for part in parts
            ],
            weights=[model],
            copies={
                name: model.folder / name for name in model.files if name.removesuffix(".pt") not in parts
            },
            trained_files=[f"{part}.pt" for part in parts],
            bases={language: {"model": model.source} for language in data.languages},
        )
        if dropped := len(data.train + data.dev) - len(train + dev):
            plan.notes.append(
                f"{dropped:,} clips are over {self.max_tokens} speech tokens, and are left out."
            )
        return plan
