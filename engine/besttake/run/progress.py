"""Count a run's work, time its stages, and report both as events."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from besttake.models.budgets import ModelBudget
from besttake.plan.estimates import WorkDone
from besttake.results.jobs import Cost
from besttake.run.events import OnEvent, Progressed, Warned
from besttake.text.duration import spoken_seconds
from besttake.workers.protocol import Stage


class Progress:
    def __init__(self, on_event: OnEvent) -> None:
        self.takes_made = 0
        self.spoken_s = 0.0
        """The estimated length of the takes made."""
        self.speech_s = 0.0
        """Their real length, before trimming."""
        self.takes_reused = 0
        self.transcripts_made = 0
        self.stage_seconds: dict[str, float] = defaultdict(float)
        """Summed over the workers, so together they can exceed the run's."""
        self.emit = on_event
        self._started = time.monotonic()
        # A nameless database is a set that spills to disk, and so memory does not grow with the job.
        self._counted = sqlite3.connect("")
        self._counted.execute("CREATE TABLE takes (key TEXT PRIMARY KEY) WITHOUT ROWID")
        self._warned: set[str] = set()
        self._activity = ""
        self._done = 0
        self._workload, self._counted_before = ModelBudget(0), 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def work(self) -> WorkDone:
        # Learning a voice is done once, and says nothing of the speed of takes.
        seconds = self.seconds - self.stage_seconds.get(Stage.LEARN, 0)
        return WorkDone(
            self.takes_made, self.takes_reused, self.spoken_s, seconds, self.stage_seconds["load"]
        )

    def cost(self) -> Cost:
        seconds = {str(k): round(v, 2) for k, v in {**self.stage_seconds, "total": self.seconds}.items()}
        return Cost(
            self.takes_made, self.takes_reused, self.transcripts_made, round(self.speech_s, 2), seconds
        )

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.stage_seconds[stage] += time.monotonic() - started

    def expect(self, workload: ModelBudget) -> None:
        """Set the work that the next queues are to get, with a slot for each take or clip."""
        self._workload, self._counted_before = workload, self.takes_made + self.takes_reused

    def work_left(self) -> ModelBudget:
        """What remains of that, for all the workers together. They size their caches by it."""
        whole = self._workload
        left = max(0, whole.slots + self._counted_before - self.takes_made - self.takes_reused)
        return replace(whole, slots=left, speech_s=whole.speech_s * left / max(1, whole.slots))

    def begin(self, activity: str) -> None:
        self._activity = activity
        self.advance(0)

    def report_share(self, activity: str, share: float) -> None:
        self.emit(Progressed(activity, self._done, not (self.takes_made or self.transcripts_made), share))

    def count_made(self, key: str, spoken: str, seconds: float) -> None:
        self._is_new(key)
        self.speech_s += seconds
        self.spoken_s += spoken_seconds(spoken)
        self.takes_made += 1

    def count_found(self, key: str) -> None:
        """A take that two lines share counts once."""
        self.takes_reused += self._is_new(key)

    def count_unchanged(self, key: str, takes: int) -> None:
        """Count the takes of a line or an audition that stays as it is."""
        self.takes_reused += takes * self._is_new(key)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.emit(Warned(message))

    def close(self) -> None:
        self._counted.close()

    def _is_new(self, key: str) -> bool:
        return self._counted.execute("INSERT OR IGNORE INTO takes VALUES (?)", [key]).rowcount > 0

    def advance(self, takes: int) -> None:
        self._done += takes
        self.emit(Progressed(self._activity, self._done, not (self.takes_made or self.transcripts_made)))


@dataclass
class Step:
    """An audition's or a line's share of the progress bar: its planned takes, however many it uses."""

    progress: Progress
    takes_left: int

    def count_take(self) -> None:
        if self.takes_left:
            self._advance(1)

    def finish(self) -> None:
        self._advance(self.takes_left)

    def _advance(self, takes: int) -> None:
        self.takes_left -= takes
        self.progress.advance(takes)
