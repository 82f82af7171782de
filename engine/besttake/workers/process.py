"""A long-lived child process, run by joblib's executor. All that leans on that executor's insides is here."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from besttake.lifeline import exit_with
from besttake.quiet import quieten_libraries


class WorkerProcess(ProcessPoolExecutor):  # type: ignore[misc]
    """An executor to each worker, since one cannot be told which of its processes is to get a task."""

    def __init__(self, threads: int) -> None:
        # NumPy's products here are small, and its idle threads would spin on the models' cores.
        defaults = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1", "PYTHONFAULTHANDLER": ""}
        environment = {name: os.environ.get(name, value) for name, value in defaults.items()}
        super().__init__(1, initializer=_settle_in, initargs=(os.getpid(),), env=environment)
        with _ctrl_c_held():
            self._ensure_executor_running()
        (self._process,) = self._processes.values()
        self._handle, self._manager = psutil.Process(self._process.pid), self._executor_manager_thread
        # If we held the child's ends of the pipes, its death in mid-message would leave us waiting.
        self._result_queue._writer.close()
        self._call_queue._reader.close()

    def end(self) -> str:
        """Kill the process unless it has died, and say how it ended."""
        # The executor clears up well after a death. Its own way of killing races with tasks just submitted.
        with suppress(psutil.NoSuchProcess):
            self._handle.kill()
        self._manager.join()
        self.shutdown()
        status = self._process.exitcode or 0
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


def _settle_in(coordinator: int) -> None:
    # Ctrl-C reaches every process on the terminal, and it is for the coordinator to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What a model prints must not end up among the results.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    quieten_libraries()
    gc.set_threshold(50_000)  # The usual 700 adds most of a second to importing torch and transformers.
    # joblib takes a process that has grown by 300 MB for a leak, and replaces it. Loading a model does that.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=exit_with, args=(coordinator,), daemon=True).start()
