"""Keep enough lines or files open for every worker to be full, and hand on their results in order."""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from besttake.workers.pool import Pool
from besttake.workers.queue import on_wait

T = TypeVar("T")
Result = TypeVar("Result")

OPEN_WHEN_SWAPPING = 256
"""Where models are swapped, each one's loading has to be spread over many takes."""


@dataclass
class Lookahead(Generic[Result]):
    """A bounded window of tasks, which also tells the pool whether more work is coming.

    A task is *running* unless it has ended, or has an item in a queue that waits for its batch to fill.
    Such a batch is sent once no task is running and no other can be opened.
    """

    pool: Pool
    tasks: asyncio.TaskGroup
    on_result: Callable[[Result], None]
    on_activity: Callable[[str], None]
    """Given the label of the task whose result is next."""
    most_open: int
    """Behind the task whose result is next. Those that have ended count, until their turn comes."""
    most_takes: float = math.inf
    """That the running tasks ask for at once."""
    _open: deque[tuple[str, asyncio.Task[Result]]] = field(default_factory=deque)
    _running: dict[asyncio.Task[Any], float] = field(default_factory=dict)
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    def has_room(self) -> bool:
        if self.pool.swaps_models and len(self._open) < OPEN_WHEN_SWAPPING:
            return True
        return len(self._open) <= self.most_open and sum(self._running.values()) < self.most_takes

    def start(self, work: Coroutine[Any, Any, T], takes: float = 0) -> asyncio.Task[T]:
        """Run `work`, which asks for so many takes at once. `append` gives it its place in the order."""
        waits: list[asyncio.Future[None]] = []

        def update(_: object = None) -> None:
            if task.done() or not all(result.done() for result in waits):
                self._running.pop(task, None)
            else:
                self._running[task] = takes
                self.pool.expect_more(True)
            self._changed.set()

        def note_wait(result: asyncio.Future[None]) -> None:
            waits.append(result)
            result.add_done_callback(update)
            update()

        context = copy_context()
        context.run(on_wait.set, note_wait)
        task = self.tasks.create_task(work, context=context)
        task.add_done_callback(update)
        update()
        return task

    def append(self, label: str, task: asyncio.Task[Result]) -> None:
        if not self._open:
            self.on_activity(label)
        self._open.append((label, task))

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Hand on results until the condition holds. It is checked whenever a task ends, waits or resumes."""
        while not condition():
            if self._open and self._open[0][1].done():
                self.on_result(self._open.popleft()[1].result())
                if self._open:
                    self.on_activity(self._open[0][0])
                # Hundreds of results may have been behind this one, and the workers must not wait for them.
                await asyncio.sleep(0)
            else:
                self.pool.expect_more(bool(self._running))
                self._changed.clear()
                await self._changed.wait()

    async def finish(self) -> None:
        await self.wait_until(lambda: not self._open)
