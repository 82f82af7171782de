"""What a job will cost in downloads, memory, disk and time."""

import json
import operator
import socket
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from platformdirs import user_state_path

from besttake.books.audio.encoders import BOOK_BYTES_A_SECOND
from besttake.books.book import Chapter
from besttake.errors import size
from besttake.job import Job
from besttake.keys import content_key
from besttake.models.devices import free_disk_bytes
from besttake.plan.downloads import Downloads, find_downloads
from besttake.plan.needs import device_memory_bytes, least_memory_bytes, rough_seconds
from besttake.plan.plan import LanguagePart, Plan
from besttake.store.layout import STORE
from besttake.text.duration import spoken_seconds

FLAC_SHARE = 0.6
"""Of the size of the same speech as a WAV."""
RECORDS_BYTES = 4_000
"""For each take: its rows in the store and the tables, and the unused end of its file's last block."""
TAKE_OVERHEAD_S = 0.5
"""Of speech: what a take costs over and above its length."""
TRANSCRIPTS_A_CHUNK = 2
"""Of its first take, and of the one that is kept."""
FEWEST_TAKES = 8
"""A run that made fewer says too little of the machine's speed."""


@dataclass(frozen=True)
class Estimate:
    """For the whole job, whatever a store already holds."""

    downloads: Downloads
    memory_bytes: int
    """The least, on a card if the job has any."""
    memory_warning: str | None
    disk_bytes: int
    seconds: float | None
    is_measured: bool
    """Whether the time is from this machine's own speed."""

    def describe(self) -> str:
        if self.seconds is None:
            time = ". A time is given once this machine has run a job with these models"
        elif self.is_measured:
            time = f", and {_duration(self.seconds)} at this machine's last speed"
        else:
            time = f", and very roughly {_duration(self.seconds)}, until this machine's speed is measured"
        room = f"at least {size(self.memory_bytes)} of memory, {size(self.disk_bytes)} of disk"
        cost = f"Estimated from scratch: {room}{time}."
        return f"{self.downloads.describe()}\n{cost}" if self.downloads else cost


class WorkDone(NamedTuple):
    """What a run has done so far."""

    takes_made: int
    takes_reused: int
    spoken_s: float
    seconds: float
    loading_s: float
    """Summed over the workers."""


def estimate(plan: Plan) -> Estimate:
    job, times, is_measured = plan.job, [], True
    disk_bytes = BOOK_BYTES_A_SECOND * book_seconds(plan.book.chapters if plan.book else (), job)
    for part in plan.parts:
        orders = plan.orders(part)
        lengths = {spoken: spoken_seconds(spoken) for spoken in orders}
        made_s = sum(count * lengths[spoken] for spoken, count in orders.items())
        written = [lengths[chunk.spoken] for voice in plan.slices for chunk in plan.chunks(part, voice)]
        written_s = sum(written)
        made_rate = fmean(engine.rate for engine in part.specs.engines.values())
        stored_s = made_s + written_s * job.watermark
        disk_bytes += 2 * FLAC_SHARE * made_rate * stored_s / job.speed + RECORDS_BYTES * orders.total()
        disk_bytes += 0 if plan.book else 2 * plan.rate * written_s / job.speed
        work_s = made_s + TAKE_OVERHEAD_S * orders.total()
        try:
            speed = json.loads(_speed_file(plan, part).read_bytes())
            times.append(speed["start_up_s"] + speed["ratio"] * work_s)
        except (OSError, ValueError, KeyError, TypeError):
            is_measured = False
            clips = min(orders.total(), TRANSCRIPTS_A_CHUNK * len(written))
            times.append(rough_seconds(part.specs, plan.placement, work_s, clips))
    seconds = None if None in times else round(sum(times))
    return Estimate(downloads(plan), *_memory(plan), round(disk_bytes), seconds, is_measured)


def downloads(plan: Plan) -> Downloads:
    """A cluster's workers build their own environments."""
    found = find_downloads(spec for part in plan.parts for spec in part.specs.all)
    return replace(found, environments=[]) if plan.placement.cluster else found


def _memory(plan: Plan) -> tuple[int, str | None]:
    """Workers that the job names for one device all need room there. Otherwise memory sets their number."""
    workers = max(Counter(() if plan.placement.cluster else plan.job.device).values(), default=1)
    needed = workers * max((least_memory_bytes(part.specs, plan.placement) for part in plan.parts), default=0)
    if not (present := device_memory_bytes(plan.placement)) or present >= needed:
        return needed, None
    return needed, (
        f"The job needs at least {size(needed)} of memory on {plan.placement}, which has {size(present)}. "
        "Choose a smaller --engine or --asr, or another --preset or --device."
    )


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 5400 else f"{max(1, round(seconds / 60))} min"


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
        [(spec.name, spec.source) for spec in part.specs.all],
        [dict(each.settings([])) for each in part.specs.engines.values()],
    )
    setup = content_key(
        socket.gethostname(), plan.placement.devices, bool(plan.placement.cluster), part.language, models
    )
    return user_state_path("besttake") / "pace" / f"{setup}.json"
