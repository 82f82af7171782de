"""What a Python program calls. The package's root offers these two, and docs/pipelines.md shows them."""

from os import PathLike
from pathlib import Path
from typing import Any

from besttake.job import load_job
from besttake.plan import Plan, plan_job
from besttake.results import Summary
from besttake.run import render as rendering
from besttake.run.events import OnEvent, Warned
from besttake.run.utterance import Utterance, plan_utterance, utter

File = str | PathLike[str]


def render(
    job_file: File | None = None, /, *, on_event: OnEvent = lambda event: None, **settings: Any
) -> Summary:
    """Run a job, or resume it. `settings` are a job file's keys, and override the file's."""
    plan = plan_job(load_job(Path(job_file) if job_file else None, settings))
    _warn(plan, on_event)
    return rendering.render(plan, on_event)


def say(text: str, voice: File, *, on_event: OnEvent = lambda event: None, **settings: Any) -> Utterance:
    """Speak a short text, and return its samples."""
    with plan_utterance(text, {**settings, "voices": [voice]}) as plan:
        _warn(plan, on_event)
        return utter(plan, on_event)


def _warn(plan: Plan, on_event: OnEvent) -> None:
    for message in plan.warnings:
        on_event(Warned(message))
