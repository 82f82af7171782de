"""Run commands with the stand-ins, and die without warning part-way through their writing."""

import io
import os
import resource
import signal
import sys

from besttake.workers import local
from besttake_cli.app import invoke
from tests.support.stand_ins import StandIns, WorkerThread, register

WATCHED = tuple(os.path.join("besttake", name) for name in ("store", "atomic"))  # noqa: PTH118


def run_until(steps, *commands):
    """Returns how many steps the commands take, if they live that long."""
    done = 0

    def trace(frame, event, argument):
        nonlocal done
        if not any(part in frame.f_code.co_filename for part in WATCHED):
            return None
        done += 1
        if done == steps:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        for arguments in commands:
            invoke(arguments)
    finally:
        sys.settrace(previous)
    return done


def victim(steps, *commands):
    _set_up()
    # How the takes fall into batches moves the count a little, so the very last steps may never come.
    if run_until(steps, *commands) > 0.97 * steps:
        os.kill(os.getpid(), signal.SIGKILL)


def on_a_full_disk(most_bytes, arguments):
    """No file can grow past this, whether Python, SQLite or FFmpeg writes it."""
    _set_up()
    sys.stderr = sys.stdout = io.StringIO()
    resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
    status = invoke(arguments)
    sys.exit(status if not status or "room" in sys.stderr.getvalue().splitlines()[-1] else 99)


def _set_up():
    register(StandIns())
    local.WorkerProcess = WorkerThread
