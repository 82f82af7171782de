"""Train one task, with a process for each device. accelerate handles DDP and mixed precision."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta

import torch
from accelerate import Accelerator
from accelerate.utils import DistributedDataParallelKwargs, InitProcessGroupKwargs, set_seed

from besttake.adapt.training.checkpoints import Checkpoints, History
from besttake.adapt.training.features import Features
from besttake.adapt.training.schedule import batch_at, evaluation_steps, learning_rate, make_batches
from besttake.adapt.training.task import ScheduledTask
from besttake.engines.trainable import Trainable
from besttake.errors import BesttakeError
from besttake.keys import content_key, seed_from

SAVE_EVERY_S = 600
"""Between evaluations, so that a kill costs no more than this."""
SYNC_TIMEOUT = timedelta(hours=6)
"""For the processes to wait on each other. One device may finish encoding its clips long before the rest."""

Report = Callable[[dict[str, object]], None]


class Training:
    def __init__(
        self, task: ScheduledTask, trainable_type: type[Trainable], on_gpus: bool, report: Report
    ) -> None:
        self._task, self._recipe = task, task.recipe
        is_mixed = on_gpus and self._recipe.precision != "fp32"
        self._accelerator = Accelerator(
            cpu=not on_gpus,
            mixed_precision=self._recipe.precision if is_mixed else "no",
            kwargs_handlers=[
                DistributedDataParallelKwargs(find_unused_parameters=trainable_type.has_unused_parameters),
                InitProcessGroupKwargs(timeout=SYNC_TIMEOUT),
            ],
        )
        self._rank, self._devices = self._accelerator.process_index, self._accelerator.num_processes
        self._report: Report = report if self._rank == 0 else lambda message: None
        self._seed("model")
        self._trainable = trainable_type(task, self._accelerator.device)
        self._features = Features(self._trainable, task.features)
        self._checkpoints = Checkpoints(task.work, self._trainable, self._recipe.average)
        batches = make_batches([example.seconds for example in task.train], self._recipe.batch_s)
        self._batches = [[task.train[index] for index in batch] for batch in batches]
        trained = self._trainable.trained().values()
        optimiser = torch.optim.AdamW(
            trained, self._recipe.learning_rate, weight_decay=self._recipe.weight_decay
        )
        self._model, self._optimiser = self._accelerator.prepare(self._trainable, optimiser)

    def run(self) -> None:
        stateful = {"optimiser": self._optimiser} | (
            {"scaler": scaler} if (scaler := self._accelerator.scaler) else {}
        )
        history, evaluated = self._checkpoints.resume(stateful), evaluation_steps(self._recipe)
        self._report({"resumed": history.step, "train": history.train_losses, "dev": history.dev_losses})
        if history.step < self._recipe.steps:
            self._encode()
        if not history.dev_losses:
            self._evaluate(history)
        saved = time.monotonic()
        while history.step < self._recipe.steps:
            self._step(history)
            if history.step in evaluated:
                self._evaluate(history)
            if self._rank == 0 and (history.step in evaluated or time.monotonic() - saved > SAVE_EVERY_S):
                # The optimiser's state is twice the model's size, and of no use once the last step is taken.
                self._checkpoints.save(history, stateful if history.step < self._recipe.steps else {})
                saved = time.monotonic()
        self._accelerator.end_training()
        if self._rank == 0:
            self._trainable.export(self._checkpoints.average(history), self._task.export)
            self._report({"averaged": history.best(self._recipe.average)})

    def _encode(self) -> None:
        examples = [*self._task.train, *self._task.dev]
        unique = list({example.key: example for example in examples}.values())
        share = unique[self._rank :: self._devices]
        for count, _ in enumerate(self._features.prepare(share), 1):
            self._report({"encoded": count / len(share)})
        self._trainable.finish_encoding()
        self._accelerator.wait_for_everyone()

    def _step(self, history: History) -> None:
        recipe, accelerator = self._recipe, self._accelerator
        self._model.train()
        total = torch.zeros((), device=accelerator.device)
        for count in range(1, recipe.accumulate + 1):
            position = history.batches + self._rank
            batch = self._batches[batch_at(position, len(self._batches), recipe.seed)]
            self._seed("train", position)
            with nullcontext() if count == recipe.accumulate else accelerator.no_sync(self._model):
                loss = self._model(batch, [self._features[example] for example in batch]) / recipe.accumulate
                accelerator.backward(loss)
            total += loss.detach()
            history.batches += self._devices
        history.train_losses.append(
            self._finite(accelerator.reduce(total, "sum").item() / self._devices, history)
        )
        for group in self._optimiser.param_groups:
            group["lr"] = learning_rate(recipe, history.step)
        accelerator.clip_grad_norm_(self._trainable.trained().values(), recipe.clip_norm)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._report({"step": history.step, "loss": history.train_losses[-1]})

    @torch.no_grad()
    def _evaluate(self, history: History) -> None:
        """A clip at a time, with fixed noise and masks, or the best checkpoints would be the luckiest."""
        self._model.eval()
        total = torch.zeros((), device=self._accelerator.device)
        for example in self._task.dev[self._rank :: self._devices]:
            self._seed("dev", example.key)
            total += example.seconds * self._trainable([example], [self._features[example]])
        mean = self._accelerator.reduce(total, "sum").item() / sum(
            example.seconds for example in self._task.dev
        )
        history.dev_losses[history.step] = self._finite(mean, history)
        self._report({"step": history.step, "dev_loss": mean})

    def _seed(self, *purpose: object) -> None:
        set_seed(seed_from(content_key(self._recipe.seed, *purpose)))

    def _finite(self, loss: float, history: History) -> float:
        if not math.isfinite(loss):
            raise BesttakeError(
                f"The loss is not a number after step {history.step}. "
                "Train into another --out, with a lower learning_rate or a higher precision."
            )
        return loss
