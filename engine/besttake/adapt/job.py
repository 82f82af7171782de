"""Read what `adapt` was asked for: a job file, the flags that override it, or both."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from besttake.engines.registry import ENGINES
from besttake.engines.training import TrainingJob
from besttake.errors import InputError
from besttake.job import read_toml
from besttake.settings import Settings, parse_settings


def load_adapt_job(engine: str, path: Path | None, flags: Mapping[str, Any]) -> tuple[TrainingJob, Settings]:
    """The job, and the engine's options that give the model to start from. `flags` override the file."""
    if not (job_type := ENGINES[engine].training if engine in ENGINES else None):
        names = ", ".join(name for name, spec in ENGINES.usable().items() if spec.training)
        raise InputError(f"{engine!r} cannot be adapted. Choose from: {names}.")
    values, place, base = (read_toml(path), str(path), path.parent) if path else ({}, "", Path())
    if values.setdefault("engine", engine) != engine:
        raise InputError(f"{path}: it is a job for {values['engine']}, not {engine}. Name that engine.")
    tables = values.pop("engines", {})
    if not isinstance(tables, dict) or tables.keys() - {engine}:
        raise InputError(f"{path}: engines may hold only the table [engines.{engine}]. Remove the rest.")
    given = parse_settings(job_type, {"engine": engine, **flags}, "command line")
    job = parse_settings(job_type, values, place, base)
    update = {name: getattr(given, name) for name in flags}
    if "out" not in job.model_fields_set | flags.keys():
        update["out"] = Path("outputs", path.stem if path else f"adapted-{engine}")
    job = job.model_copy(update=update)
    options = parse_settings(
        ENGINES[engine].options_type, tables.get(engine, {}), f"{place}: [engines.{engine}]", base
    )
    return job, options.model_copy(update={"model": job.model} if job.model else {})
