"""Workers on this machine: a process for each device, run by joblib's executor."""

import asyncio
import os
import re
import signal
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from besttake.devices import cores
from besttake.quiet import quieten_libraries
from besttake.weights import Weights
from besttake.workers.messages import WorkerDiedError
from besttake.workers.worker import Worker

_here = threading.local()


def local_links(devices: Sequence[str]) -> list["LocalLink"]:
    threads = max(1, cores() // len(devices))
    return [
        LocalLink(device, device if devices.count(device) == 1 else f"{device} #{number}", threads)
        for number, device in enumerate(devices, 1)
    ]


class LocalLink:
    def __init__(self, device: str, name: str, threads: int) -> None:
        self.device, self.name = device, name
        self._threads = threads
        self._executor: Any = None

    async def start(self) -> None:
        if self._executor is None:
            self._executor = new_executor(self._threads)
            await self._submit(_begin, self.device)

    async def deliver(self, weights: Sequence[Weights]) -> Sequence[Weights]:
        return weights

    async def call(self, method: str, *arguments: Any) -> Any:
        return await self._submit(_call, method, *arguments)

    def stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None

    async def _submit(self, function: Any, *arguments: Any) -> Any:
        try:
            return await asyncio.wrap_future(self._executor.submit(function, *arguments))
        except BrokenExecutor as error:
            status = re.search(r"\{(\w+\(-?\d+\))\}", str(error))
            cause = f"its process ended with {status[1]}" if status else "its process ended"
            hint = ", perhaps for lack of memory" if "SIGKILL" in cause else ""
            raise WorkerDiedError(cause + hint) from error


def new_executor(threads: int) -> Executor:
    """One to each worker, since an executor cannot send a task to a process of our choice."""
    # NumPy's products here are small, and its idle threads would spin on the models' cores.
    defaults = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1", "PYTHONFAULTHANDLER": ""}
    environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
    return ProcessPoolExecutor(1, initializer=_settle_in, initargs=(os.getpid(),), env=environment)


def _settle_in(coordinator: int) -> None:
    # Ctrl-C reaches every process on the terminal, and it is for the coordinator to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What a model prints must not end up among the results.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    quieten_libraries()
    # joblib takes a process that has grown by 300 MB for a leak, and replaces it. Loading a model does that.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=_exit_with, args=(coordinator,), daemon=True).start()


def _exit_with(coordinator: int) -> None:
    """A coordinator that is killed cannot stop its workers, and they would hold their devices for ever."""
    with suppress(psutil.Error):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            threading.Event().wait(1)
    os._exit(1)


def _begin(device: str) -> None:
    _here.worker = Worker(device)


def _call(method: str, *arguments: Any) -> Any:
    return _here.worker.call(method, *arguments)
