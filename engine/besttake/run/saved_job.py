"""Write a job down so that it can be run again from its output folder alone."""

import os
from pathlib import Path
from typing import Any

from besttake.errors import InputError
from besttake.job import Job, parse_job
from besttake.plan import Plan
from besttake.reviews import RunReview
from besttake.text.lines import STDIN


def save_job(plan: Plan) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The settings, and the folders that their paths may start from."""
    # The preset is written out, or a machine with other hardware would run other models.
    job = plan.job.model_copy(update={"preset": plan.preset})
    if job.text and (job.text == STDIN or not job.text.is_file() or job.text.is_relative_to("/dev")):
        # A pipe cannot be read twice.
        lines = sorted((line for part in plan.parts for line in part.chunks), key=lambda line: line.number)
        items = [
            {"text": line.text, "id": line.id, "language": line.language}
            | {"voice": line.voice and str(plan.assignments.voices[line.voice].resolve())}
            for line in lines
        ]
        job = job.model_copy(update={"text": None, "lines": items})
    here = Path.cwd().resolve()
    is_near = here.anchor == job.out.resolve().anchor
    return job.settings(), (*([os.path.relpath(here, job.out.resolve())] if is_near else []), str(here))


def load_saved_job(folder: Path, run: RunReview) -> Job:
    """It is found whether the output folder has moved alone, or with the job's other files."""
    bases = [(folder / base).resolve() for base in run.bases]
    jobs = [parse_job(run.settings, f"{folder}: its job", base) for base in bases]
    for job in jobs:
        if all(path.exists() for path in job.paths()):
            return job.model_copy(update={"out": folder})
    lost = next(path for path in jobs[-1].paths() if not path.exists())
    raise InputError(
        f"{lost}: the run read this, and it is gone. Put it back, or repeat the run with its new path."
    )
