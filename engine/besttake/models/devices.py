"""What this machine can run on.

Libraries are imported where they are used, since an engine's own environment may lack psutil and joblib.
"""

import ctypes
import os
import shutil
import sys
from pathlib import Path

from besttake.errors import InputError


def cuda_devices() -> list[str]:
    try:
        # Without NVIDIA's driver the answer is known, and the seconds that torch takes to import are saved.
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return []
    import torch

    return [f"cuda:{index}" for index in range(torch.cuda.device_count())]


def cores() -> int:
    """Those that this process may use, under any limit set by a container or a scheduler."""
    import joblib
    import psutil

    return min(joblib.cpu_count(), psutil.cpu_count(logical=False) or joblib.cpu_count())


def memory_bytes(root: Path = Path("/")) -> int:
    """The machine's, or the least that one of this process's control groups allows."""
    import psutil

    limits = [psutil.virtual_memory().total]
    membership = root / "proc/self/cgroup"
    for row in membership.read_text().splitlines() if membership.exists() else ():
        group = Path(row.split(":", 2)[2].lstrip("/"))
        for level in (group, *group.parents):
            for name in (level / "memory.max", "memory" / level / "memory.limit_in_bytes"):
                file = root / "sys/fs/cgroup" / name
                if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                    limits.append(int(limit))
    return min(limits)


def free_bytes(device: str) -> int:
    if not device.startswith("cuda"):
        import psutil

        return min(psutil.virtual_memory().available, memory_bytes())
    import torch

    return torch.cuda.mem_get_info(device if ":" in device else None)[0]


def free_disk_bytes(folder: Path) -> int:
    """Where the folder is, or would be if it were made."""
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def select_device(device: str) -> None:
    """For this thread. Otherwise every worker would also take some of the first card's memory."""
    if device.startswith("cuda:"):
        import torch

        torch.cuda.set_device(device)


def finish_queued_work(device: str) -> None:
    if device.startswith("cuda"):
        import torch

        if torch.cuda.is_initialized():
            torch.cuda.synchronize(device)


def release_memory(device: str) -> None:
    """Hand back what the allocators have set aside, for other processes."""
    if device.startswith("cuda"):
        import torch

        torch.cuda.empty_cache()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None:
        trim(0)  # glibc otherwise keeps the gigabytes that loading a model or learning a voice has freed.


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    kind, _, index = device.partition(":")
    count = torch.cuda.device_count() if kind == "cuda" else int(torch.backends.mps.is_available())
    if int(index or 0) >= count:
        raise InputError(
            f"There is no device {device} on this machine. Use --preset cpu, "
            "or --device cpu to run the same models slowly."
        )
