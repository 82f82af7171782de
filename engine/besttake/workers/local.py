"""Workers on this machine: a child process for each device, which answers several calls at once.

Calls and answers are pickles on the child's standard input and output. multiprocessing is not used, since it
would run the caller's main module again, and a process pool answers only one call at a time.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import IO, Any, cast

from besttake.errors import WorkerDiedError, describe
from besttake.models.devices import cores
from besttake.models.processes import EXIT_S, kill_tree, watchdog
from besttake.models.weights import Weights
from besttake.workers.protocol import result_of
from besttake.workers.spawning import SPARE, spawn, warm_up
from besttake.workers.worker import CALLS_AT_ONCE, Worker, tune_process

_GREETING = b"besttake worker\n"
"""All that comes before it is whatever the child's imports printed."""


def local_workers(devices: Sequence[str]) -> list["LocalWorker"]:
    threads = max(1, cores() // len(devices))
    return [
        LocalWorker(device, number, devices.count(device), threads)
        for number, device in enumerate(devices, 1)
    ]


class LocalWorker:
    """A `WorkerHandle`. It starts a new process when the last one has died."""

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


class WorkerProcess:
    def __init__(self, device: str, threads: int) -> None:
        self._process = spawn(threads)
        self._to_child = cast(IO[bytes], self._process.stdin)
        self._answers: dict[int, Future[Any]] = {}
        self._serials, self._lock = count(), threading.Lock()
        self._cause_of_death: str | None = None
        self._sender = ThreadPoolExecutor(1)
        self._sender.submit(_send, self._to_child, pickle.dumps(device))
        self._receiver = threading.Thread(target=self._receive, args=(self._process.stdout,), daemon=True)
        self._receiver.start()

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        from joblib import wrap_non_picklable_objects

        answer: Future[Any] = Future()
        serial = next(self._serials)
        # A spec may hold a lambda, or a class of the caller's main module.
        message = pickle.dumps(wrap_non_picklable_objects((serial, method, arguments), keep_wrapper=False))
        with self._lock:
            if self._cause_of_death:
                raise WorkerDiedError(self._cause_of_death)
            self._answers[serial] = answer
        self._sender.submit(_send, self._to_child, message)  # If that fails, so does the receiver.
        return answer

    def end(self) -> None:
        kill_tree(self._process)  # An isolated engine that has hung would not notice its worker's end.
        self._receiver.join(EXIT_S)
        if self._receiver.is_alive():  # It is stuck in a driver, or on a network disk, and is left behind.
            self._sender.shutdown(wait=False, cancel_futures=True)
            return
        self._sender.shutdown(cancel_futures=True)
        with suppress(OSError):  # Closing flushes what the child will now never read.
            self._to_child.close()

    def _receive(self, from_child: IO[bytes]) -> None:
        try:
            any(line.endswith(_GREETING) for line in from_child)
            while True:
                serial, result, error = pickle.load(from_child)
                answer = self._answers.pop(serial)
                answer.set_exception(error) if error else answer.set_result(result)
        except (EOFError, OSError, pickle.UnpicklingError):
            # Its pipes close a moment before it has its exit status, which a kill would replace.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        finally:
            self._process.kill()
            from_child.close()
            status = self._process.wait()
            with self._lock:
                self._cause_of_death = _describe_exit(status)
            for answer in self._answers.values():
                answer.set_exception(WorkerDiedError(self._cause_of_death))


def serve(coordinator_pid: str, kind: str) -> None:
    """The child's main function."""
    # Ctrl-C reaches every process on the terminal, and it is for the coordinator to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes move to descriptors that no library knows, so nothing that it prints or reads can reach them.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    _send(outgoing, _GREETING)
    tune_process()
    threading.Thread(target=watchdog, args=(int(coordinator_pid),), daemon=True).start()
    if kind == SPARE:
        warm_up()
    threads, sending = ThreadPoolExecutor(CALLS_AT_ONCE), threading.Lock()

    def answer(serial: int, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            message = pickle.dumps((serial, worker.call(method, *arguments), None))
        except BaseException as error:
            known = error if isinstance(error, Exception) else WorkerDiedError(describe(error))
            message = pickle.dumps((serial, None, known))
        with sending:
            _send(outgoing, message)

    try:
        worker = Worker(pickle.load(incoming))
        while True:
            threads.submit(answer, *pickle.load(incoming))
    finally:
        os._exit(1)  # The usual way out would wait for the device's thread.


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"its process got signal {-status}, {signal.strsignal(-status)}{hint}"
