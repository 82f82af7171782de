"""Train a job's tasks in turn, and leave a model folder that `run` loads as it is."""

import json
import shutil
import sys
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

from besttake.adapt import losses
from besttake.adapt.launch import launch
from besttake.adapt.losses import Losses
from besttake.adapt.plan import REPORTS, Adaptation
from besttake.adapt.training.task import ScheduledTask
from besttake.atomic import move_into_place, write_scratch_file
from besttake.engines.adapted import CARD, Adapted
from besttake.engines.isolated.environments import build_environment, is_built
from besttake.engines.training import Task, TrainingJob, TrainingPlan
from besttake.errors import InputError
from besttake.keys import content_key
from besttake.plan.models import stated_licences
from besttake.run.events import Noted, OnEvent, Progressed, Started, Warned
from besttake.store.database import open_store
from besttake.store.layout import SCRATCH, STORE
from besttake.store.outputs import Outputs
from besttake.store.schema import Purpose

WORK = "training"
"""The folder in the store that holds the checkpoints."""


def adapt(adaptation: Adaptation, on_event: OnEvent) -> dict[str, Losses]:
    """Each task's losses. Repeating it goes on from the last saved step."""
    job = adaptation.job
    on_event(Progressed("fetching the base", 0, True))
    plan = job.plan(adaptation.bases, adaptation.data)
    requirements = job.requirements or adaptation.base.requirements
    if requirements and not is_built(requirements):
        on_event(Progressed(f"building the environment of {job.engine}", 0, True))
    python = build_environment(requirements) if requirements else Path(sys.executable)
    tasks = [_scheduled(task, adaptation) for task in plan.tasks]
    with open_store(job.out, lambda message: on_event(Warned(message)), Purpose.ADAPTED_MODEL) as store:
        outputs = store.outputs
        outputs.claim([*REPORTS, *plan.copies, *plan.trained_files])
        _check_same_training(job, plan, outputs.scratch)
        on_event(Started())
        for note in plan.notes:
            on_event(Noted(note))
        history: dict[str, Losses] = {}
        for task in tasks:
            _train(task, python, adaptation.devices, history, outputs, on_event)
        for name, source in plan.copies.items():
            outputs.place(name, Path(shutil.copyfile(source, outputs.scratch / "copy")))
        for name in plan.trained_files:
            outputs.place(name, outputs.scratch / "model" / name)
        outputs.write(
            CARD, f"{json.dumps(_card(adaptation, plan, history).model_dump(), indent=2)}\n".encode()
        )
        shutil.rmtree(tasks[0].features, ignore_errors=True)
    return history


def _scheduled(task: Task, adaptation: Adaptation) -> ScheduledTask:
    store = adaptation.job.out.resolve() / STORE
    package = task.trainable.partition(":")[0].partition(".")[0]
    return ScheduledTask(
        **dict(task),
        recipe=adaptation.recipe,
        package=(package, import_module(package).__file__),
        work=store / WORK / task.name,
        features=store / WORK / "features",
        export=store / SCRATCH / "model" / task.subfolder,
    )


def _train(
    task: ScheduledTask,
    python: Path,
    devices: Sequence[str],
    history: dict[str, Losses],
    outputs: Outputs,
    on_event: OnEvent,
) -> None:
    before, own = sum(len(each.train) for each in history.values()), history.setdefault(task.name, Losses())
    on_event(Progressed(f"{task.name}: loading", before, not before))
    with closing(launch(task, python, devices)) as messages:
        for message in messages:
            activity = task.name
            match message:
                case {"resumed": _, "train": train, "dev": dev}:
                    own.train, own.dev = train, {int(step): loss for step, loss in dev.items()}
                case {"encoded": share}:
                    activity += f": encoding the clips, {share:.0%}"
                case {"loss": loss}:
                    own.train.append(loss)
                    activity += f": loss {loss:.3f}, dev {own.dev[max(own.dev)]:.3f}"
                case {"dev_loss": loss, "step": step}:
                    own.dev[step] = loss
                case {"averaged": steps}:
                    own.averaged = steps
            if "dev_loss" in message or "averaged" in message:
                outputs.write(losses.TABLE, losses.table(history))
                outputs.write(losses.PLOT, losses.plot(history))
            else:
                on_event(Progressed(activity, before + len(own.train), "resumed" in message))


def _check_same_training(job: TrainingJob, plan: TrainingPlan, scratch: Path) -> None:
    """Another job must neither go on from this one's checkpoints, nor replace the model that they gave."""
    examples = [[each.key for each in (*task.train, *task.dev)] for task in plan.tasks]
    facts = {"engine": job.engine} | job.model_dump(exclude=job.location_fields | job.memory_fields)
    facts |= {
        "base model": content_key(
            [weights.revision for weights in plan.weights],
            plan.options,
            [base.get("weights") for base in plan.bases.values()],
        ),
        "data": content_key(examples),
    }
    path = job.out / STORE / WORK / "job.json"
    if any(path.parent.glob("*/state.pt")):
        earlier: dict[str, Any] = json.loads(path.read_bytes())
        if changed := [name for name in facts if facts[name] != earlier.get(name)]:
            raise InputError(
                f"{job.out}: it holds a training that differs in its {changed[0]}. Choose another --out."
            )
    else:
        shutil.rmtree(path.parent, ignore_errors=True)
        move_into_place(write_scratch_file(json.dumps(facts).encode(), scratch), path)


def _card(adaptation: Adaptation, plan: TrainingPlan, history: dict[str, Losses]) -> Adapted:
    data = adaptation.data
    licences = {
        source: each for base in adaptation.bases.values() for source, each in stated_licences(base).items()
    }
    tasks = {
        name: {
            "base_dev_loss": each.dev[0],
            "averaged": {str(step): each.dev[step] for step in each.averaged},
        }
        for name, each in history.items()
    }
    return Adapted(
        engine=adaptation.job.engine,
        languages=data.languages,
        characters="".join(sorted({char for example in data.train for char in example.spoken})),
        options=plan.options,
        bases=plan.bases,
        data_licences=data.licences,
        licences={each.source: str(licences[each.source]) for each in plan.weights},
        held_out=data.held_out,
        training={
            "settings": adaptation.job.model_dump(exclude=adaptation.job.location_fields)
            | {"precision": adaptation.recipe.precision},
            "devices": len(adaptation.devices),
            "clips": len(data.train),
            "hours": data.hours,
            "lessons": tasks,
        },
    )
