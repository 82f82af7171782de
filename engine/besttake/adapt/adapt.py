"""Train a job's lessons in turn, and leave a model folder that `run` loads as it is."""

import json
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from besttake.adapt import losses
from besttake.adapt.course import WORK, Course, base_spec, plan_course
from besttake.adapt.data import Data, read_data
from besttake.adapt.job import AdaptJob, OmniVoiceJob
from besttake.adapt.launch import choose_devices, launch
from besttake.adapt.losses import Losses
from besttake.adapt.training.lesson import Lesson
from besttake.engines.adapted import CARD, Adapted
from besttake.errors import InputError
from besttake.keys import content_key
from besttake.run.events import Noted, OnEvent, Progressed, Started, Warned
from besttake.settings import Settings
from besttake.store.atomic import move_into_place, write_scratch_file
from besttake.store.database import open_database
from besttake.store.layout import STORE
from besttake.store.outputs import Outputs, check_folder
from besttake.store.schema import Purpose

_PLACES = {"out", "device", "data", "dev", "source_data", "model"}
_FREE_TO_CHANGE = _PLACES | {"batch_s", "accumulate", "recompute"}
"""Part-way through: where things are, and what decides the memory that a step needs."""


@dataclass(frozen=True)
class Adaptation:
    """A job whose data and devices have been checked."""

    job: AdaptJob
    options: Settings
    data: Data
    devices: Sequence[str]
    base: str

    @property
    def steps(self) -> int:
        return self.job.steps * len(self.job.lessons(self.data.languages))


def plan_adaptation(job: AdaptJob, options: Settings) -> Adaptation:
    data = read_data(job)
    base = (
        base_spec(job, options, data.languages[:1] if isinstance(job, OmniVoiceJob) else data.languages)
        .files[0]
        .source
    )
    if Path(base).is_dir() and Path(base).resolve().is_relative_to(job.out.resolve()):
        raise InputError(f"{job.out}: it holds the model to start from. Choose another --out.")
    check_folder(job.out, [CARD, losses.TABLE, losses.PLOT])
    return Adaptation(job, options, data, choose_devices(job.device), base)


def adapt(plan: Adaptation, on_event: OnEvent) -> dict[str, Losses]:
    """Each lesson's losses. Repeating it goes on from the last saved step."""
    job = plan.job
    on_event(Progressed("fetching the base", 0, True))
    course = plan_course(job, plan.options, plan.data)
    with open_database(job.out / STORE, purpose=Purpose.ADAPTED_MODEL) as database:
        outputs = Outputs(job.out, database, lambda message: on_event(Warned(message)))
        outputs.claim([CARD, losses.TABLE, losses.PLOT, *course.copies, *course.trained_files], [])
        _check_same_training(job, course, outputs.scratch)
        on_event(Started())
        for note in course.notes:
            on_event(Noted(note))
        found: dict[str, Losses] = {}
        for lesson in course.lessons:
            _follow(lesson, course.python, plan.devices, found, outputs, on_event)
        for name, source in course.copies.items():
            outputs.place(name, Path(shutil.copyfile(source, outputs.scratch / "copy")))
        for name in course.trained_files:
            outputs.place(name, outputs.scratch / "model" / name)
        outputs.write(CARD, f"{json.dumps(_card(plan, course, found).model_dump(), indent=2)}\n".encode())
        shutil.rmtree(course.lessons[0].features, ignore_errors=True)
    return found


def _follow(
    lesson: Lesson,
    python: Path,
    devices: Sequence[str],
    found: dict[str, Losses],
    outputs: Outputs,
    on_event: OnEvent,
) -> None:
    before, own = sum(len(each.train) for each in found.values()), found.setdefault(lesson.name, Losses())
    on_event(Progressed(f"{lesson.name}: loading", before, not before))
    with closing(launch(lesson, python, devices)) as messages:
        for message in messages:
            activity = lesson.name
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
                outputs.write(losses.TABLE, losses.table(found))
                outputs.write(losses.PLOT, losses.plot(found))
            else:
                on_event(Progressed(activity, before + len(own.train), "resumed" in message))


def _check_same_training(job: AdaptJob, course: Course, scratch: Path) -> None:
    """Another job must neither go on from this one's checkpoints, nor replace the model that they gave."""
    examples = [[each.key for each in (*lesson.train, *lesson.dev)] for lesson in course.lessons]
    facts = {"engine": job.engine} | job.model_dump(exclude=_FREE_TO_CHANGE)
    facts |= {
        "base model": content_key(
            [weights.revision for weights in course.weights],
            course.options,
            [base.get("weights") for base in course.bases.values()],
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


def _card(plan: Adaptation, course: Course, found: dict[str, Losses]) -> Adapted:
    data = plan.data
    lessons = {
        name: {
            "base_dev_loss": each.dev[0],
            "averaged": {str(step): each.dev[step] for step in each.averaged},
        }
        for name, each in found.items()
    }
    return Adapted(
        engine=plan.job.engine,
        languages=data.languages,
        characters="".join(sorted({char for example in data.train for char in example.spoken})),
        options=course.options,
        bases=course.bases,
        data_licences=data.licences,
        licences=course.licences,
        held_out=data.held_out,
        training={
            "settings": plan.job.model_dump(exclude=_PLACES),
            "devices": len(plan.devices),
            "clips": len(data.train),
            "hours": data.hours,
            "lessons": lessons,
        },
    )
