"""A worker's end of an engine that runs in a child process."""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import psutil

from besttake.audio.sound import Audio
from besttake.engines.isolated import child
from besttake.engines.protocol import Request
from besttake.engines.spec import EngineSpec
from besttake.errors import NoRoomError, WorkerDiedError
from besttake.models.loading import others_may_load
from besttake.models.processes import child_environment, kill_tree


class EngineError(Exception):
    """An exception in the child, which has survived it."""


class IsolatedEngine:
    """A crash is reported as the worker's death, which costs the batch and no more."""

    def __init__(self, python: Path, spec: EngineSpec, folder: Path, device: str) -> None:
        self._spec = spec
        self._process = subprocess.Popen(
            [python, "-I", child.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=child_environment([device]),
        )
        self._end = weakref.finalize(self, kill_tree, self._process)
        self._last_stderr: deque[bytes] = deque(maxlen=1)
        self._reader = threading.Thread(
            target=_read, args=(self._process.stderr, self._last_stderr), daemon=True
        )
        self._reader.start()
        self._has_handshake = False
        module, class_name = type(spec).__module__, type(spec).__name__
        package = module.partition(".")[0]
        code = (package, sys.modules[package].__file__, module, class_name)
        choices = (spec.name, spec.language, spec.options.model_dump())
        try:
            with others_may_load():
                message = code, choices, str(folder), device.partition(":")[0]
                self.device_bytes: int = self._call(message)
            self.host_bytes = psutil.Process(self._process.pid).memory_info().rss
        except BaseException:
            self._end()
            raise

    def close(self) -> None:
        self._end()

    def speak(self, requests: Sequence[Request]) -> Iterator[Audio | None]:
        batch = [
            (
                r.spoken,
                r.seed,
                r.slice.key,
                r.slice.audio.samples.tobytes(),
                r.slice.audio.rate,
                r.slice.transcript,
                r.variant,
            )
            for r in requests
        ]
        for take in self._call(batch):
            yield None if take is None else Audio(np.frombuffer(take, np.float32).copy(), self._spec.rate)

    def _call(self, message: object) -> Any:
        to_child, from_child = cast(tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout))
        try:
            pickle.dump(message, to_child)
            to_child.flush()
            self._has_handshake = self._has_handshake or any(
                line.endswith(child.HANDSHAKE) for line in from_child
            )
            outcome, value = pickle.load(from_child)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise WorkerDiedError(self._cause()) from None
        if outcome != "done":
            raise (NoRoomError if outcome == "no room" else EngineError)(value)
        return value

    def _cause(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        self._end()
        self._reader.join(5)
        status = self._process.returncode
        detail = "".join(f": {line.decode(errors='replace')[-160:]}" for line in self._last_stderr)
        ending = f"got signal {-status}" if status < 0 else f"exited with status {status}"
        return f"{self._spec.name} {ending}{detail}"


def _read(stream: IO[bytes], last_stderr: deque[bytes]) -> None:
    with stream:
        for line in stream:
            last_stderr.extend(filter(None, [line.strip()]))
            if os.environ.get("BESTTAKE_DEBUG"):
                sys.stderr.write(line.decode(errors="replace"))
