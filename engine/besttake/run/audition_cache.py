"""Keep a voice's audition in the user's cache, for the jobs that someone is waiting for."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from platformdirs import user_cache_path

from besttake.atomic import replacing
from besttake.errors import first_line
from besttake.keys import content_key
from besttake.run.context import Run

_LAYOUT = 1


def cached_audition(run: Run) -> Callable[[], None]:
    """Load it, if the run is of one voice in one language and its store is empty. Returns what saves it.

    That has to be called before any line is begun, so that nothing of the user's text is in the store.
    """
    takes, progress = run.store.takes, run.progress
    if not (run.policy.caches_audition and len(run.plan.slices) == len(run.models) == 1 and takes.is_empty()):
        return lambda: None
    # It holds verdicts and no audio, so it is of use only with the judges that gave them.
    (voice,), (models,) = run.plan.slices, run.models.values()
    key = content_key(voice.key, [model.key for model in models.choosing_judges], _LAYOUT)
    path = user_cache_path("besttake") / "auditions" / f"{key}.sqlite"
    with suppress(OSError, UnicodeDecodeError, sqlite3.Error):  # That costs only an audition.
        takes.import_records(path)

    @cache
    def save_once() -> None:
        if progress.takes_made or progress.transcripts_made or not path.exists():
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with replacing(path) as staged:
                    takes.export_records(staged)
            except (OSError, sqlite3.Error) as error:
                progress.warn(f"The audition could not be kept in {path.parent} ({first_line(error)}).")

    return save_once
