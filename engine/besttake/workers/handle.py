"""The coordinator's hold on a worker, whether that is on this machine or on another."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Protocol

from besttake.models.weights import Weights


class WorkerHandle(Protocol):
    """Any of the coroutines may raise `WorkerDiedError`."""

    device: str
    name: str
    """What the user is told, such as `cuda:1`."""
    sharers: int
    """How many workers use its device's memory."""

    async def start(self) -> None:
        """Does nothing if the worker is running."""

    async def deliver(self, weights: Sequence[Weights]) -> Sequence[Weights]:
        """The same weights, where the worker can read them."""

    async def call(self, method: str, *arguments: Any) -> Any:
        """One of `Worker`'s methods. Several calls may be under way at once."""

    def stop(self) -> None:
        """At once, whatever the worker is doing. It can be started again."""


async def result_of(future: Future[Any]) -> Any:
    """Unlike `asyncio.wrap_future`, it never cancels `future`, which its executor would then trip over."""
    loop, is_done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with suppress(RuntimeError):  # The run has ended meanwhile.
            loop.call_soon_threadsafe(is_done.set)

    future.add_done_callback(wake)
    await is_done.wait()
    return future.result()
