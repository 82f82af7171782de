"""Run a command with the stand-ins, and die without warning part-way through the store's code."""

import operator
import os
import signal
import sys

from besttake.workers import local
from besttake_cli.app import invoke
from tests.stand_ins import Stage, WorkerThread, register


def run_until(steps, arguments):
    """Returns how many steps the whole command takes, if it lives that long."""
    done = 0

    def trace(frame, event, argument):
        nonlocal done
        if f"besttake{os.sep}store" not in frame.f_code.co_filename:
            return None
        done += 1
        if done == steps:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        invoke(arguments)
    finally:
        sys.settrace(previous)
    return done


def victim(steps, arguments):
    register(Stage(), operator.setitem)
    local.WorkerProcess = WorkerThread
    run_until(steps, arguments)
