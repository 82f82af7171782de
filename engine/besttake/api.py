"""What a Python program calls. The package's root offers these three, and docs/pipelines.md shows them."""

from os import PathLike
from pathlib import Path
from typing import Any

from besttake.job import load_job
from besttake.plan.plan import Plan
from besttake.results.summary import Summary
from besttake.run import render as rendering
from besttake.run import session as sessions
from besttake.run.events import OnEvent, Warned
from besttake.run.planning import plan_run
from besttake.run.say import Utterance, plan_utterance, utter

File = str | PathLike[str]


class Session(sessions.Session):
    """Keeps the workers and their models from one call to the next, until it is closed."""

    def render(
        self, job_file: File | None = None, /, *, on_event: OnEvent = lambda event: None, **settings: Any
    ) -> Summary:
        return _render(job_file, on_event, settings, self)

    def say(
        self, text: str, voice: File, *, on_event: OnEvent = lambda event: None, **settings: Any
    ) -> Utterance:
        return _say(text, voice, on_event, settings, self)


def render(
    job_file: File | None = None, /, *, on_event: OnEvent = lambda event: None, **settings: Any
) -> Summary:
    """Run a job, or resume it. `settings` are a job file's keys, and override the file's.

    `replace=True` lets it remove or remake the folder's finished audio.
    """
    return _render(job_file, on_event, settings, None)


def say(text: str, voice: File, *, on_event: OnEvent = lambda event: None, **settings: Any) -> Utterance:
    """Speak a short text, and return its samples."""
    return _say(text, voice, on_event, settings, None)


def _render(
    job_file: File | None, on_event: OnEvent, settings: dict[str, Any], session: Session | None
) -> Summary:
    may_replace = bool(settings.pop("replace", False))
    plan = plan_run(load_job(Path(job_file) if job_file else None, settings), may_replace=may_replace)
    _warn(plan, on_event)
    return rendering.render(plan, on_event, session=session)


def _say(
    text: str, voice: File, on_event: OnEvent, settings: dict[str, Any], session: Session | None
) -> Utterance:
    with plan_utterance(text, {**settings, "voices": [voice]}) as plan:
        _warn(plan, on_event)
        return utter(plan, on_event, session)


def _warn(plan: Plan, on_event: OnEvent) -> None:
    for message in plan.warnings:
        on_event(Warned(message))
