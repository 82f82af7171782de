"""Keep a voice's audition in the user's cache, for the jobs that someone is waiting for.

Each function is for a run of one voice in one language, whose store was empty.
"""

import sqlite3
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from besttake.atomic import replacing
from besttake.errors import first_line, is_out_of_room
from besttake.keys import content_key
from besttake.run.context import Run
from besttake.store.schema import FORMAT


def load_audition(run: Run) -> None:
    """A cache that is absent or damaged costs only an audition."""
    with suppress(OSError, UnicodeDecodeError, sqlite3.Error):
        run.store.import_records(_file(run))


def save_audition(run: Run) -> None:
    """Call it before any line is begun, so that nothing of the user's text is in the store."""
    cache = _file(run)
    if run.progress.takes_made or run.progress.transcripts_made or not cache.exists():
        try:
            cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(cache) as staged:
                run.store.export_records(staged)
        except (OSError, sqlite3.Error) as error:
            cause = "the cache disk is full" if is_out_of_room(error) else first_line(error)
            run.progress.warn(f"The audition could not be kept in {cache.parent} ({cause}).")


def _file(run: Run) -> Path:
    """It holds verdicts and no audio, so it is of use only with the judges that gave them."""
    (voice,), (models,) = run.plan.slices, run.models.values()
    judges = [model.key for model in models.choosing_judges]
    return user_cache_path("besttake") / "auditions" / f"{content_key(voice.key, judges, FORMAT)}.sqlite"
