"""Fetch all that a job needs, for a run with no network."""

from collections.abc import Callable

from besttake.books.parse.reader import read_book
from besttake.job import Job
from besttake.models.devices import find_gpus
from besttake.models.licences import Licence
from besttake.plan.assignments import job_lines
from besttake.plan.downloads import build_environments, fetch_models, find_downloads
from besttake.plan.models import ModelChooser


def download(job: Job, report: Callable[[str], None]) -> dict[str, Licence]:
    """Returns the models' licences. It needs neither the job's voices nor its devices."""
    chooser = ModelChooser(job)
    all_specs = {language: chooser.choose(language) for language in _languages(job)}
    if chooser.preset == "gpu" and not job.ray:
        found = find_gpus()
        for problem in filter(None, [*(fault.message() for fault in found.faults), found.absence]):
            report(f"warning: {problem}")
    if downloads := find_downloads(spec for specs in all_specs.values() for spec in specs.all):
        report(downloads.describe())
    for language, specs in all_specs.items():
        report(f"{language}, preset {chooser.preset}: fetching {', '.join(spec.name for spec in specs.all)}")
        fetch_models(specs)
    build_environments(all_specs.values(), report)
    return chooser.licences(all_specs.values())


def _languages(job: Job) -> list[str]:
    """The texts are read only if the job leaves their languages to them."""
    if named := [language for language in job.texts() if language]:
        return named
    return list(job_lines(job, read_book(job) if job.book.file else None))
