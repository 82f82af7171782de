"""Workers on this machine: a process for each device."""

import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from besttake.devices import cores
from besttake.errors import WorkerDiedError
from besttake.weights import Weights
from besttake.workers.link import result_of
from besttake.workers.process import WorkerProcess
from besttake.workers.worker import Worker

_here = threading.local()


def local_links(devices: Sequence[str]) -> list["LocalLink"]:
    threads = max(1, cores() // len(devices))
    return [
        LocalLink(device, number, devices.count(device), threads) for number, device in enumerate(devices, 1)
    ]


class LocalLink:
    def __init__(self, device: str, number: int, sharers: int, threads: int) -> None:
        self.device, self.sharers = device, sharers
        self.name = device if sharers == 1 else f"{device} #{number}"
        self._threads = threads
        self._process: Any = None

    async def start(self) -> None:
        if self._process is None:
            self._process = WorkerProcess(self._threads)
            await self._submit(_begin, self.device)

    async def deliver(self, weights: Sequence[Weights]) -> Sequence[Weights]:
        return weights

    async def call(self, method: str, *arguments: Any) -> Any:
        return await self._submit(_call, method, *arguments)

    def stop(self) -> None:
        if self._process is not None:
            self._process.end()
            self._process = None

    async def _submit(self, function: Any, *arguments: Any) -> Any:
        try:
            return await result_of(self._process.submit(function, *arguments))
        except BrokenExecutor as error:
            raise WorkerDiedError(self._process.end()) from error


def _begin(device: str) -> None:
    _here.worker = Worker(device)


def _call(method: str, *arguments: Any) -> Any:
    return _here.worker.call(method, *arguments)
