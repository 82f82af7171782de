"""The coordinator's hold on a worker, whether that is on this machine or on another."""

from collections.abc import Sequence
from typing import Any, Protocol

from besttake.weights import Weights


class Link(Protocol):
    """Any of the coroutines may raise `WorkerDiedError`."""

    device: str
    name: str
    """What the user is told, such as `cuda:1`."""

    async def start(self) -> None:
        """Does nothing if the worker is running."""

    async def deliver(self, weights: Sequence[Weights]) -> Sequence[Weights]:
        """The same weights, where the worker can read them."""

    async def call(self, method: str, *arguments: Any) -> Any:
        """One of `Worker`'s methods."""

    def stop(self) -> None:
        """At once, whatever the worker is doing. It can be started again."""
