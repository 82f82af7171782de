"""Count a run's work and time its stages."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from besttake.plan.estimates import Work
from besttake.run.events import OnEvent, Progressed, Warned
from besttake.text.duration import spoken_seconds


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
        self.tell = on_event
        self._started = time.monotonic()
        # A nameless database is a set that spills to disk, and so memory does not grow with the job.
        self._counted = sqlite3.connect("")
        self._counted.execute("CREATE TABLE takes (key TEXT PRIMARY KEY) WITHOUT ROWID")
        self._warned: set[str] = set()
        self._activity = ""
        self._done = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def work(self) -> Work:
        return Work(
            self.takes_made, self.takes_reused, self.spoken_s, self.seconds, self.stage_seconds["load"]
        )

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.stage_seconds[stage] += time.monotonic() - started

    @contextmanager
    def step(
        self, planned_takes: int, on_planned_takes: Callable[[], None] = lambda: None
    ) -> Iterator[Callable[[], None]]:
        """Gives what to call after each take. Progress moves by `planned_takes`, however many are used."""
        left = planned_takes

        def on_take() -> None:
            nonlocal left
            if left:
                left -= 1
                self._advance(1)
                if not left:
                    on_planned_takes()

        yield on_take
        self._advance(left)

    def begin(self, activity: str) -> None:
        self._activity = activity
        self._advance(0)

    def count_made(self, key: str, spoken: str, seconds: float) -> None:
        self._is_new(key)
        self.speech_s += seconds
        self.spoken_s += spoken_seconds(spoken)
        self.takes_made += 1

    def count_found(self, key: str) -> None:
        """A take that two lines share counts once."""
        self.takes_reused += self._is_new(key)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.tell(Warned(message))

    def close(self) -> None:
        self._counted.close()

    def _is_new(self, key: str) -> bool:
        return self._counted.execute("INSERT OR IGNORE INTO takes VALUES (?)", [key]).rowcount > 0

    def _advance(self, takes: int) -> None:
        self._done += takes
        self.tell(Progressed(self._activity, self._done, not (self.takes_made or self.transcripts_made)))
