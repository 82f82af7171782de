"""What a job will cost in disk and, once this machine has run one like it, in time."""

import json
import operator
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from platformdirs import user_state_path

from besttake.books.audio.encoders import BOOK_BYTES_A_SECOND
from besttake.books.book import Chapter
from besttake.job import Job
from besttake.keys import content_key
from besttake.models.devices import free_disk_bytes
from besttake.plan.plan import LanguagePart, Plan
from besttake.store.layout import STORE
from besttake.text.duration import spoken_seconds

FLAC_SHARE = 0.6
"""Of the size of the same speech as a WAV."""
RECORDS_BYTES = 4_000
"""For each take: its rows in the store and the tables, and the unused end of its file's last block."""
TAKE_OVERHEAD_S = 0.5
"""Of speech: what a take costs over and above its length."""
FEWEST_TAKES = 8
"""A run that made fewer says too little of the machine's speed."""


@dataclass(frozen=True)
class Estimate:
    """For the whole job, whatever a store already holds."""

    disk_bytes: int
    seconds: float | None


class WorkDone(NamedTuple):
    """What a run has done so far."""

    takes_made: int
    takes_reused: int
    spoken_s: float
    seconds: float
    loading_s: float
    """Summed over the workers."""


def estimate(plan: Plan) -> Estimate:
    job, times = plan.job, []
    disk_bytes = BOOK_BYTES_A_SECOND * book_seconds(plan.book.chapters if plan.book else (), job)
    for part in plan.parts:
        orders = plan.orders(part)
        lengths = {spoken: spoken_seconds(spoken) for spoken in orders}
        made_s = sum(count * lengths[spoken] for spoken, count in orders.items())
        written_s = sum(lengths[chunk.spoken] for voice in plan.slices for chunk in plan.chunks(part, voice))
        made_rate = fmean(engine.rate for engine in part.specs.engines.values())
        stored_s = made_s + written_s * job.watermark
        disk_bytes += 2 * FLAC_SHARE * made_rate * stored_s / job.speed + RECORDS_BYTES * orders.total()
        disk_bytes += 0 if plan.book else 2 * plan.rate * written_s / job.speed
        with suppress(OSError, ValueError, KeyError, TypeError):
            speed = json.loads(_speed_file(plan, part).read_bytes())
            times.append(speed["start_up_s"] + speed["ratio"] * (made_s + TAKE_OVERHEAD_S * orders.total()))
    return Estimate(round(disk_bytes), round(sum(times)) if len(times) == len(plan.parts) else None)


def book_seconds(chapters: Sequence[Chapter], job: Job) -> float:
    """Their length at the job's speed, which leaves the pauses as they are."""
    spoken_s = sum(spoken_seconds(line.text) for chapter in chapters for line in chapter.lines)
    return sum(chapter.seconds(job.pauses) for chapter in chapters) + spoken_s * (1 / job.speed - 1)


def missing_bytes(plan: Plan, needed: int) -> int:
    """How far the disk falls short of what is still to be written."""
    folder = plan.job.out.resolve()
    free = free_disk_bytes(folder)
    if free < needed:
        free += sum(file.stat().st_size for file in (folder / STORE).glob("takes/*/*"))
    return max(0, needed - free)


def record_speed(plan: Plan, parts: Sequence[LanguagePart], before: WorkDone, after: WorkDone) -> None:
    """Save this machine's speed, for later estimates. `parts` are the languages that were spoken together."""
    done = WorkDone(*map(operator.sub, after, before))
    # Replaying the store takes time too, which must not be charged to a few new takes.
    if done.takes_made < max(FEWEST_TAKES, done.takes_reused / 10):
        return
    start_up_s = done.loading_s / len(plan.placement.devices)
    ratio = max(0, done.seconds - start_up_s) / (done.spoken_s + TAKE_OVERHEAD_S * done.takes_made)
    with suppress(OSError):  # A home that cannot be written costs an estimate, and must not cost the run.
        for path in (_speed_file(plan, part) for part in parts):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({"start_up_s": start_up_s / len(parts), "ratio": ratio}))


def _speed_file(plan: Plan, part: LanguagePart) -> Path:
    """One for each set-up. The machine's name is part of it, since a home folder may be shared."""
    models = (
        [spec.name for spec in part.specs.all],
        [dict(each.settings([])) for each in part.specs.engines.values()],
    )
    setup = content_key(
        socket.gethostname(), plan.placement.devices, bool(plan.placement.cluster), part.language, models
    )
    return user_state_path("besttake") / "pace" / f"{setup}.json"
