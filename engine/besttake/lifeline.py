"""Tie a child process's life to its coordinator's."""

import os
import time
from contextlib import suppress

import psutil


def exit_with(coordinator: int) -> None:
    """A coordinator that is killed cannot stop its workers, and they would hold their devices for ever."""
    with suppress(psutil.Error):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)
