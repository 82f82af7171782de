"""What this machine can run on."""

import ctypes
import os

from besttake.errors import InputError


def cuda_devices() -> int:
    try:
        # Without NVIDIA's driver the answer is known, and the seconds that torch takes to import are saved.
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count()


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
