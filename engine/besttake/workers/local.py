"""Workers on this machine: a process for each device."""

from collections.abc import Sequence
from typing import Any

from besttake.models.devices import cores
from besttake.models.weights import Weights
from besttake.workers.handle import result_of
from besttake.workers.process import WorkerProcess


def local_workers(devices: Sequence[str]) -> list["LocalWorker"]:
    threads = max(1, cores() // len(devices))
    return [
        LocalWorker(device, number, devices.count(device), threads)
        for number, device in enumerate(devices, 1)
    ]


class LocalWorker:
    def __init__(self, device: str, number: int, sharers: int, threads: int) -> None:
        self.device, self.sharers = device, sharers
        self.name = device if sharers == 1 else f"{device} #{number}"
        self._threads = threads
        self._process: WorkerProcess | None = None

    async def start(self) -> None:
        self._process = self._process or WorkerProcess(self.device, self._threads)

    async def deliver(self, weights: Sequence[Weights]) -> Sequence[Weights]:
        return weights

    async def call(self, method: str, *arguments: Any) -> Any:
        assert self._process, "it has been started"
        return await result_of(self._process.call(method, *arguments))

    def stop(self) -> None:
        if self._process:
            self._process.end()
            self._process = None
