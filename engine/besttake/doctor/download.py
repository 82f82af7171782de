"""Fetch all that a job needs, for a run with no network."""

from collections.abc import Callable

from besttake.books.parse.reader import read_book
from besttake.job import Job
from besttake.models.licences import Licence
from besttake.plan.assignments import job_lines
from besttake.plan.models import Casting
from besttake.run.models import build_environments, fetch_models


def download(job: Job, tell: Callable[[str], None]) -> dict[str, Licence]:
    """Returns the models' licences. It needs neither the job's voices nor its devices."""
    casting = Casting(job)
    casts = {language: casting.cast(language) for language in _languages(job)}
    for language, cast in casts.items():
        tell(f"{language}, preset {casting.preset}: fetching {', '.join(spec.name for spec in cast.specs)}")
        fetch_models(cast)
    build_environments(casts.values(), tell)
    return casting.licences(casts.values())


def _languages(job: Job) -> list[str]:
    """The texts are read only if the job leaves their languages to them."""
    if named := [language for language in job.texts() if language]:
        return named
    return list(job_lines(job, read_book(job) if job.book.file else None))
