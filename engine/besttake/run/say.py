"""Speak a short text into one sound, with no output folder. Only the voice's audition is cached."""

import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from besttake.audio.edit import join
from besttake.audio.sound import Audio
from besttake.disks import is_out_of_room, temporary_folder
from besttake.errors import BesttakeError, InputError, first_line
from besttake.job import load_job
from besttake.keys import content_key
from besttake.plan.plan import Plan, plan_job
from besttake.results.lines import FinishedLine, FlaggedLine
from besttake.run.context import Run, open_run
from besttake.run.events import OnEvent
from besttake.run.scheduler import speak_lines
from besttake.run.session import Session
from besttake.store.schema import FORMAT
from besttake.text.duration import spoken_seconds

DEFAULTS = {"takes": 4, "audition": 6, "language": "en"}
"""Smaller than a run's, since someone is waiting."""
LONGEST_S = 3_600


@dataclass(frozen=True)
class Utterance:
    """What `besttake.say` returns."""

    audio: Audio
    flagged: list[FlaggedLine]
    """A line that is not `written` is missing from the audio."""
    takes_made: int
    takes_reused: int


@contextmanager
def plan_say(text: str, flags: Mapping[str, Any], job_file: Path | None = None) -> Iterator[Plan]:
    """The plan's store is private and temporary, so any number can be carried out at once."""
    # A row of nothing but punctuation is passed over, since no file has to keep its number.
    if not (lines := [row for row in text.splitlines() if any(map(str.isalnum, row))]):
        raise InputError("There is nothing to say. Give some text, as an argument or on standard input.")
    if sum(map(spoken_seconds, lines)) > LONGEST_S:
        raise InputError("That is over an hour of speech, and say cannot resume. Use besttake book, or run.")
    with temporary_folder() as folder:
        defaults = DEFAULTS | {"steady": len(lines) > 1}
        job = load_job(job_file, {**flags, "lines": lines, "out": str(folder)}, defaults)
        plan = plan_job(job.model_copy(update={"audit": None}))  # Nothing here would report it.
        if len(plan.slices) > 1:
            raise InputError(
                f"There are {len(plan.slices)} voices, and say speaks in one. Give one recording."
            )
        yield replace(plan, caches_audition=True)


def say_planned(plan: Plan, on_event: OnEvent, session: Session | None = None) -> Utterance:
    with open_run(plan, on_event) as run:
        cache = _audition_cache(run)
        # A cache that is absent or damaged costs only an audition.
        with suppress(OSError, UnicodeDecodeError, sqlite3.Error):
            run.store.import_records(cache)
        lines: list[FinishedLine] = []
        speak_lines(run, session, lines.append, lambda review: _save_audition(run, cache))
        flagged = [line.flagged for line in lines if line.flagged]
        if not (spoken := [(line.kept, line.review.pauses_s) for line in lines if line.kept]):
            raise BesttakeError(
                f"No usable take was made ({flagged[0].flags}). Try more --takes, or another voice."
            )
        takes = [run.store.audio(take).at_rate(plan.rate) for kept, _ in spoken for take in kept]
        pauses_s = [pause for _, within in spoken for pause in (*within, plan.job.pauses.sentence_s)]
        progress = run.progress
        return Utterance(join(takes, pauses_s[:-1]), flagged, progress.takes_made, progress.takes_reused)


def _audition_cache(run: Run) -> Path:
    """It holds verdicts and no audio, so it is of use only with the judges that gave them."""
    (voice,), (models,) = run.plan.slices, run.models.values()
    judges = [model.key for model in models.choosing_judges]
    return user_cache_path("besttake") / "auditions" / f"{content_key(voice.key, judges, FORMAT)}.sqlite"


def _save_audition(run: Run, cache: Path) -> None:
    """No line has been begun, so nothing of the user's text is in the store yet."""
    if run.progress.takes_made or run.progress.transcripts_made or not cache.exists():
        try:
            cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache.parent) as scratch:
                run.store.export_records(Path(scratch, cache.name))
                Path(scratch, cache.name).replace(cache)
        except (OSError, sqlite3.Error) as error:
            cause = "the cache disk is full" if is_out_of_room(error) else first_line(error)
            run.progress.warn(f"The audition could not be kept in {cache.parent} ({cause}).")
