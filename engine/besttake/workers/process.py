"""A worker in a child process, which answers several calls at once over a pipe.

The process is joblib's kind, which does not run the caller's main module again as multiprocessing's would.
"""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Any

import psutil
from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend.reduction import dumps

from besttake.errors import WorkerDiedError, describe
from besttake.models.library_logs import quieten_libraries
from besttake.models.processes import exit_with
from besttake.workers.worker import CALLS_AT_ONCE, Worker


class WorkerProcess:
    def __init__(self, device: str, threads: int) -> None:
        # NumPy's products here are small, and its idle threads would spin on the models' cores.
        defaults = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1", "PYTHONFAULTHANDLER": ""}
        environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(theirs, device, os.getpid()), env=environment, daemon=True
        )
        with _ctrl_c_held():
            self._process.start()
        theirs.close()  # If we held the child's end, its death in mid-message would leave us waiting.
        self._handle = psutil.Process(self._process.pid)
        self._answers: dict[int, Future[Any]] = {}
        self._serials, self._lock = count(), threading.Lock()
        self._ending: str | None = None
        self._sender = ThreadPoolExecutor(1)
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        answer: Future[Any] = Future()
        serial = next(self._serials)
        message = dumps((serial, method, arguments))
        with self._lock:
            if self._ending:
                raise WorkerDiedError(self._ending)
            self._answers[serial] = answer
        self._sender.submit(self._pipe.send_bytes, message)  # If that fails, so does the receiver.
        return answer

    def end(self) -> None:
        self._kill()
        self._receiver.join()
        self._sender.shutdown(cancel_futures=True)
        self._pipe.close()

    def _receive(self) -> None:
        try:
            while True:
                serial, result, error = self._pipe.recv()
                answer = self._answers.pop(serial)
                answer.set_exception(error) if error else answer.set_result(result)
        except (EOFError, OSError):
            pass
        finally:
            self._kill()
            self._process.join()
            with self._lock:
                self._ending = _ending(self._process.exitcode or 0)
            for answer in self._answers.values():
                answer.set_exception(WorkerDiedError(self._ending))

    def _kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._handle.kill()


def _ending(status: int) -> str:
    if status >= 0:
        return f"its process exited with status {status}"
    hint = ", perhaps for lack of memory" if -status == signal.SIGKILL else ""
    return f"its process got signal {-status}, {signal.strsignal(-status)}{hint}"


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """A child inherits the hold, which covers its imports."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection, device: str, coordinator: int) -> None:
    # Ctrl-C reaches every process on the terminal, and it is for the coordinator to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What a model prints must not end up among the results.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    tune_process()
    threading.Thread(target=exit_with, args=(coordinator,), daemon=True).start()
    worker, threads, sending = Worker(device), ThreadPoolExecutor(CALLS_AT_ONCE), threading.Lock()

    def answer(serial: int, method: str, arguments: tuple[Any, ...]) -> None:
        try:
            message = pickle.dumps((serial, worker.call(method, *arguments), None))
        except BaseException as error:
            known = error if isinstance(error, Exception) else WorkerDiedError(describe(error))
            message = pickle.dumps((serial, None, known))
        with sending:
            pipe.send_bytes(message)

    try:
        while True:
            threads.submit(answer, *pipe.recv())
    finally:
        os._exit(1)  # The usual way out would wait for the device's thread.


def tune_process() -> None:
    """For a process that is a worker and nothing else."""
    quieten_libraries()
    gc.set_threshold(50_000)  # The usual 700 adds most of a second to importing torch and transformers.
    # The device's thread gives up the interpreter at every kernel, and would wait 5 ms to have it back.
    sys.setswitchinterval(0.0005)
