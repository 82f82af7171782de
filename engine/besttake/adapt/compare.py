"""Speak an adapted model's held-out lines with it and with its base, through the same path as any run."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from besttake.engines.adapted import Adapted, read_card
from besttake.engines.registry import ENGINES
from besttake.errors import InputError
from besttake.job import Job, load_job
from besttake.results.summary import Summary
from besttake.settings import Settings

MEASURES = {
    **dict.fromkeys(("files", "missing", "flagged"), "d"),
    **dict.fromkeys(("cer", "wer"), ".1%"),
    **dict.fromkeys(("similarity", "similarity_heldout", "score"), ".3f"),
}
"""Each with its format."""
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


def figures(summary: Summary) -> dict[str, float | None]:
    """The rates and similarities are of the files that were written, with each voice counting alike."""
    found: dict[str, float | None] = dict(summary.counts())
    for name in MEASURES.keys() - found.keys():
        values = [value for voice in summary.voices if (value := getattr(voice, name)) is not None]
        found[name] = fmean(values) if values else None
    return {name: found[name] for name in MEASURES}


def _options(card: Adapted, job: Job, model: Mapping[str, Any]) -> dict[str, Settings]:
    options = job.engines.get(card.engine) or ENGINES[card.engine].options_type()
    return {card.engine: options.model_copy(update=model)}
