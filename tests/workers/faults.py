"""Things for a stand-in engine to do in a process of its own. They leave their traces in a folder."""

import asyncio
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.conftest import Outcome
from tests.support.stand_ins import as_asked

ROOT = Path(__file__).parents[2]
_COMMAND = """
import functools
from besttake.workers import hangs
from besttake_cli.__main__ import main
from tests.support.stand_ins import StandIns, register
from tests.workers import faults
hangs.tick = faults.FastClock('.')
register(StandIns(functools.partial(faults.{})))
main()
"""


def slow(*values):
    """A case of a parametrised test that the default suite leaves out."""
    return pytest.param(*values, marks=pytest.mark.slow)


def start(fault, *flags):
    """`besttake run job.toml` on a `FastClock`. `fault` is a function below, and its first arguments."""
    return subprocess.Popen(
        [sys.executable, "-c", _COMMAND.format(fault), "run", "job.toml", *flags],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process):
    try:
        streams = process.communicate(timeout=240)
    finally:
        process.kill()
    return Outcome(process.returncode, *streams)


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def noted(folder, request, pause_s=0.0):
    with Path(folder, "takes.log").open("a") as log:
        log.write(f"{os.getpid()} {request.seed}\n")
    time.sleep(pause_s)
    return as_asked(request)


def notes(folder):
    """The process and the seed of every take that was begun."""
    log = Path(folder, "takes.log")
    return [tuple(map(int, row.split())) for row in log.read_text().splitlines()] if log.exists() else []


def first_time(folder):
    with suppress(FileExistsError):
        Path(folder, "happened").touch(exist_ok=False)
        return True
    return False


def die_once(folder, after, request):
    take = noted(folder, request)
    if len(notes(folder)) > after and first_time(folder):
        os.kill(os.getpid(), signal.SIGKILL)
    return take


class FastClock:
    """In place of the watchdog's tick. While a process that has hung is alive, a second takes 5 ms."""

    def __init__(self, folder):
        self._folder = Path(folder)

    async def __call__(self, answer):
        hung = [int(path.name.removeprefix("hung-")) for path in self._folder.glob("hung-*")]
        await asyncio.wait([answer], timeout=1 if all(map(is_gone, hung)) else 0.005)


def hang(folder, how="sleep"):
    """`how` is sleep, spin or stop."""
    Path(folder, f"hung-{os.getpid()}").touch()
    if how == "stop":
        os.kill(os.getpid(), signal.SIGSTOP)
    while True:
        if how == "sleep":
            time.sleep(600)


def hang_once(folder, how, request):
    take = noted(folder, request)
    if len(notes(folder)) > 15 and first_time(folder):
        hang(folder, how)
    return take


def kill_own_process(words):
    """For a recogniser."""
    os.kill(os.getpid(), signal.SIGKILL)


def lose_node_once(folder, node, after, request):
    """Kill every process of the Ray node that has this name, from one of its own workers."""
    take = noted(folder, request, pause_s=0.1)
    if os.environ["NODE"] == node and len(notes(folder)) > after and first_time(folder):
        os.killpg(int(os.environ["NODE_GROUP"]), signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)
    return take


def chatter(folder, request):
    os.write(1, b"chatter from a C library\n")
    return noted(folder, request)


class HalfAnAnswer:
    """Does its harm as a worker reads it."""

    def __reduce__(self):
        return write_half_a_message_and_die, ()


def write_half_a_message_and_die():
    frame = sys._getframe()
    while "outgoing" not in frame.f_locals:
        frame = frame.f_back
    os.write(frame.f_locals["outgoing"].fileno(), pickle.dumps(b"cut short" * 100)[:50])
    os._exit(3)


def device_fault(request):
    raise RuntimeError("CUDA error: an illegal memory access was encountered")
