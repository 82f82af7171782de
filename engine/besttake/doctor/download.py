"""Fetch all that a job needs, for a run with no network."""

from collections.abc import Callable

from besttake.cast import Casting
from besttake.job import Job
from besttake.licences import Licence
from besttake.run.models import build_environments, fetch_models


def download(job: Job, tell: Callable[[str], None]) -> dict[str, Licence]:
    """Returns the models' licences. It needs neither the job's texts and voices nor its devices."""
    casting = Casting(job)
    casts = {language: casting.cast(language, own) for language, own in job.texts().items()}
    for language, cast in casts.items():
        tell(f"{language}, preset {casting.preset}: fetching {', '.join(spec.name for spec in cast.specs)}")
        fetch_models(cast)
    build_environments(casts.values(), tell)
    return casting.licences(casts.values())
