"""What this machine can run on.

Libraries are imported where they are used, since an engine's own environment may lack psutil and joblib.
"""

import ctypes
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from besttake.errors import InputError
from besttake.models.gpus.builds import installed_build
from besttake.models.gpus.diagnosis import WITHOUT_GPUS, Diagnosis, diagnose, torchaudio_problem
from besttake.models.gpus.probe import probe

_HIDDEN = ("", "-1", "NoDevFiles")
"""The values of CUDA_VISIBLE_DEVICES that ask for no card. The last is Slurm's."""


def find_gpus() -> Diagnosis:
    """NVIDIA's cards. Without its driver the answer is known, and the seconds that torch takes are saved."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return _diagnosis(visible) if visible not in _HIDDEN and _has_driver() else Diagnosis()


def cuda_devices(instead: str = WITHOUT_GPUS) -> list[str]:
    """Those that can be used. A machine whose cards are all unusable is not taken for one that has none."""
    found = find_gpus()
    if found.faults and not found.usable:
        raise InputError(found.faults[0].message(instead))
    return found.usable


def unused_gpus() -> list[str]:
    """Warnings for a job that asks for every card."""
    found = find_gpus()
    if not found.usable:
        return [f"{found.absence} No GPU is used."] if found.absence else []
    left_out = {fault: [gpu.device for gpu in found.gpus if gpu.fault == fault] for fault in found.faults}
    return [fault.message(f"The run goes on without {', '.join(each)}.") for fault, each in left_out.items()]


def lacking_bf16(devices: Sequence[str]) -> list[str]:
    """The names of those cards that are older than Ampere."""
    wanted = {f"{device}:0" if device == "cuda" else device for device in devices if device != "cpu"}
    gpus = find_gpus().gpus if wanted else ()
    return list(
        dict.fromkeys(each.card.name for each in gpus if each.device in wanted and each.card.capability < 80)
    )


def cores() -> int:
    """Those that this process may use, under any limit set by a container or a scheduler."""
    import joblib
    import psutil

    return min(joblib.cpu_count(), psutil.cpu_count(logical=False) or joblib.cpu_count())


@cache
def cpu_has_bf16() -> bool:
    """As `cuda.has_native_bf16` would say, but with no torch. Off Linux it is taken not to."""
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="utf-8") as rows:
        flags = next((row.split() for row in rows if row.startswith("flags")), [])
        return "avx512_bf16" in flags or "amx_bf16" in flags
    return False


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

        return min(psutil.virtual_memory().available, memory_bytes() - psutil.Process().memory_info().rss)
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


def check_device(device: str, instead: str = WITHOUT_GPUS) -> None:
    build, (kind, _, index) = installed_build(), device.partition(":")
    absent = f"There is no device {device} on this machine."
    if kind == "cuda":
        # torch also calls AMD's cards cuda. They are used only when they are asked for.
        found = _diagnosis(os.environ.get("HIP_VISIBLE_DEVICES")) if build.is_rocm else find_gpus()
        gpu = next((each for each in found.gpus if each.device == f"cuda:{int(index or 0)}"), None)
        if found.usable:
            instead = f"Choose from: {', '.join(found.usable)}, or use --device cpu."
        if fault := gpu.fault if gpu else found.failure:
            raise InputError(fault.message(instead))
        if not gpu:
            reason = "" if build.is_rocm else found.absence
            raise InputError(" ".join(filter(None, [absent, reason, instead])))
    elif kind == "mps":
        import torch

        if not torch.backends.mps.is_available():
            raise InputError(f"{absent} {instead}")
    if problem := torchaudio_problem(build):
        raise InputError(problem)


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        # A container that was started without its GPUs has the kernel's half of the driver alone.
        return Path("/proc/driver/nvidia").exists()
    return True


@cache
def _diagnosis(visible: str | None) -> Diagnosis:
    """Once for each choice of visible cards."""
    return diagnose(installed_build(), *probe())
