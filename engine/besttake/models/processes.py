"""Child processes that run models: their environment, killing them, and a watchdog on their parent."""

import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

EXIT_S = 30
"""For a killed process to end. One that is stuck in a driver never does."""


def child_environment(devices: Sequence[str]) -> dict[str, str]:
    """The child sees its own cards alone, since some packages take any that they find."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    indices = [int(device.partition(":")[2] or 0) for device in devices if device.startswith("cuda")]
    return os.environ | {
        "CUDA_VISIBLE_DEVICES": ",".join(visible.split(",")[at] if visible else str(at) for at in indices),
        "HF_HUB_OFFLINE": "1",
        "TORCH_FORCE_WEIGHTS_ONLY_LOAD": "1",
        "TQDM_DISABLE": "1",
    }


def kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """Kill it and whatever it has forked, which would keep the pipes open."""
    if process.poll() is None:
        with suppress(psutil.Error):
            for descendant in psutil.Process(process.pid).children(recursive=True):
                descendant.kill()
    process.kill()
    with suppress(subprocess.TimeoutExpired):
        process.wait(EXIT_S)


def watchdog(coordinator: int) -> None:
    """Exit when that process does. If it is killed, its workers would hold their devices for ever."""
    with suppress(psutil.Error):
        process = psutil.Process(coordinator)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)
