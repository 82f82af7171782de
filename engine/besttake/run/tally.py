"""Count a run's work and time its stages."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from besttake.run.events import OnEvent, Progressed, Warned


class Tally:
    def __init__(self, on_event: OnEvent) -> None:
        self.takes_made = 0
        self.takes_reused = 0
        self.transcripts_made = 0
        self.stage_seconds: dict[str, float] = defaultdict(float)
        self._on_event = on_event
        self._started = time.monotonic()
        self._counted: set[str] = set()
        self._warned: set[str] = set()
        self._activity = ""
        self._done = self._planned = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.stage_seconds[stage] += time.monotonic() - started

    @contextmanager
    def step(self, activity: str, planned_takes: int = 0) -> Iterator[None]:
        """Progress moves by just `planned_takes`, however many takes the step turns out to need."""
        self._activity = activity
        self._planned += planned_takes
        self._advance(0)
        yield
        self._advance(planned_takes)

    def count_takes(self, keys: Collection[str], made: bool) -> None:
        """A take that two lines share counts once."""
        new = set(keys) - self._counted
        self._counted |= new
        if made:
            self.takes_made += len(keys)
        else:
            self.takes_reused += len(new)
        self._advance(len(new))

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._on_event(Warned(message))

    def _advance(self, takes: int) -> None:
        self._done = min(self._planned, self._done + takes)
        self._on_event(Progressed(self._activity, self._done, self.takes_made))
