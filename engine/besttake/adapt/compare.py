"""Speak an adapted model's held-out lines with it and with its base, through the same path as any run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from besttake.engines.adapted import Adapted, read_card
from besttake.engines.registry import ENGINES
from besttake.errors import BesttakeError, InputError
from besttake.job import Job, load_job
from besttake.settings import Settings
from besttake.submission.score.plan import ScoreOptions, ScorePlan, plan_scoring

NOT_SPOKEN: Mapping[str, object] = {
    "files": 0,
    **dict.fromkeys(("missing", "flagged", "cer", "wer", "similarity", "similarity_heldout", "score")),
}
"""The figures of a model that has made no file."""
DEFAULTS = {"takes": 1, "extra_takes": 0, "audition": 0}
"""One take from one slice, since a search would hide the very differences that are sought."""


def comparison_jobs(
    folder: Path, job_file: Path | None, flags: Mapping[str, Any], lines: int
) -> dict[str, dict[str, Job]]:
    """By language, a job for `base` and one for `adapted`. The job file's engine settings apply to both."""
    if not (card := read_card(folder)):
        raise InputError(f"{folder}: not a model that besttake adapt has finished. Give its --out.")
    out = Path(flags.get("out") or Path("outputs", f"compare-{folder.resolve().name}"))
    jobs: dict[str, dict[str, Job]] = {}
    for language, texts in card.held_out.items():
        own = {**flags, "lines": texts[:lines], "language": language, "engine": card.engine}
        job = load_job(job_file, own, DEFAULTS)
        sides = {
            "base": card.bases[language],
            "adapted": dict.fromkeys(card.bases[language]) | {"model": str(folder.resolve())},
        }
        jobs[language] = {
            side: job.model_copy(
                update={"out": out / f"{language}-{side}", "engines": _options(card, job, model)}
            )
            for side, model in sides.items()
        }
    return jobs


def plan_comparison(jobs: Mapping[str, Job], is_blind: bool) -> ScorePlan:
    """Of the finished runs of one language, by side, as `score` would compare them."""
    if not jobs:
        raise BesttakeError("Neither model made a usable take of any line. The runs' reports show why.")
    job = next(iter(jobs.values()))
    options = ScoreOptions(job.out.with_name(f"{job.language}-scores"), names=list(jobs), is_blind=is_blind)
    return plan_scoring([each.out for each in jobs.values()], job, options)


def _options(card: Adapted, job: Job, model: Mapping[str, Any]) -> dict[str, Settings]:
    options = job.engines.get(card.engine) or ENGINES[card.engine].options_type()
    return {card.engine: options.model_copy(update=model)}
