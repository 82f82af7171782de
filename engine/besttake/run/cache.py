"""What a model gives for an input: from the store if it is there, and from a worker if not.

A take, a watermarked take, a judge's verdict and a learnt voice are all found in this way.
"""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, TypeVar, cast

from besttake.errors import BesttakeError
from besttake.judges.protocol import JudgeSpec
from besttake.models.weights import Model
from besttake.store.takes import TakeStore
from besttake.workers.queue import Item, RequestQueue, Result

Value = TypeVar("Value")


class Cache(RequestQueue[Item, Result], Generic[Item, Result, Value]):
    """A worker turns an item into a result, which is stored, and is read back as a value."""

    def __init__(self, model: Model, store: TakeStore) -> None:
        super().__init__(model)
        self._store = store

    @abstractmethod
    def stored(self, key: str) -> Value | None: ...

    async def get(self, key: str, make_item: Callable[[], Awaitable[Item]]) -> Value:
        """The item is made only if it is needed, since that may itself take a model's work."""
        if (value := self.stored(key)) is not None:
            return value
        return await self.get_for(key, await make_item())

    async def get_for(self, key: str, item: Item) -> Value:
        while (value := self.stored(key)) is None:
            await self.put(key, item)
        return value

    def batch_size(self, device: str) -> int:
        return cast(JudgeSpec[Any], self.model.spec).batch_size(device)

    def failed_result(self, cause: str) -> Result:
        raise BesttakeError(
            f"{self.model.spec.name} keeps failing ({cause}), and no line can be finished without it. "
            "Finished takes are kept: fix the cause and repeat the command."
        )


class VerdictCache(Cache[Item, bytes, Value]):
    """For results that are stored as they come, so that a new weight or new crops need no model."""

    def __init__(self, model: Model, store: TakeStore, judge_key: str) -> None:
        super().__init__(model, store)
        self._judge_key = judge_key

    @abstractmethod
    def decode(self, data: bytes) -> Value: ...

    def stored(self, key: str) -> Value | None:
        data = self._store.verdict(self._judge_key, key)
        return None if data is None else self.decode(data)

    def store(self, results: Mapping[str, bytes]) -> None:
        self._store.add_verdicts(self._judge_key, results)
