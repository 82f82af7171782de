"""What a Python program calls. The package's root offers these three, and docs/pipelines.md shows them."""

from os import PathLike
from pathlib import Path
from typing import Any

from besttake.commands import render as rendering
from besttake.commands.say import Utterance, plan_say, say_planned
from besttake.job import load_job
from besttake.results.summary import Summary
from besttake.run import session as sessions
from besttake.run.events import OnEvent, Warned

File = str | PathLike[str]


class Session(sessions.Session):
    """Keeps the workers and their models from one call to the next, until it is closed."""

    def render(self, job_file: File | None = None, /, **settings: Any) -> Summary:
        return render(job_file, session=self, **settings)

    def say(self, text: str, voice: File, **settings: Any) -> Utterance:
        return say(text, voice, session=self, **settings)


def render(
    job_file: File | None = None,
    /,
    *,
    on_event: OnEvent = lambda event: None,
    session: Session | None = None,
    replace: bool = False,
    **settings: Any,
) -> Summary:
    """Run a job, or resume it. `settings` are a job file's keys, and override the file's.

    `replace=True` lets it remove or remake the folder's finished audio.
    """
    plan = rendering.plan_run(load_job(Path(job_file) if job_file else None, settings), may_replace=replace)
    for message in plan.warnings:
        on_event(Warned(message))
    return rendering.render(plan, on_event, session, replace)


def say(
    text: str,
    voice: File,
    *,
    on_event: OnEvent = lambda event: None,
    session: Session | None = None,
    **settings: Any,
) -> Utterance:
    """Speak a short text, and return its samples."""
    with plan_say(text, {**settings, "voices": [voice]}) as plan:
        for message in plan.warnings:
            on_event(Warned(message))
        return say_planned(plan, on_event, session)
