"""The command that puts another build of torch into besttake's own environment."""

import os
import shlex
import site
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

from besttake.models.gpus.builds import TORCHAUDIO, Build, package_folder

_SHARED_LIBRARIES = ("cudnn", "cusparselt", "nccl", "nvshmem")
"""Their packages for CUDA 12 and for CUDA 13 write the same files."""


def how_to_install(build: Build, reinstall: bool = False) -> str:
    """The end of a message. The command comes last, so that it can be copied."""
    # A project's environment is put back as its lock file has it.
    is_synced = Path(sys.prefix).with_name("uv.lock").exists() or "UV_RUN_RECURSION_DEPTH" in os.environ
    caveat = " (and from then on use `uv run --no-sync`, which keeps it)" * is_synced
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return f"install {build}{caveat} with: {join(_command(build, reinstall))}"


def _command(build: Build, reinstall: bool) -> list[str]:
    """It runs besttake's own uv, since the user's may be too old to know the backend."""
    from uv import find_uv_bin

    command = [find_uv_bin(), "pip", "install", "--python", sys.executable]
    if (folder := package_folder("torch")) and folder.parent == Path(site.getusersitepackages()):
        command += ["--target", str(folder.parent)]
    overwritten = (f"nvidia-{library}-cu{build.cuda // 10}" for library in _SHARED_LIBRARIES)
    again = ["torch"] * reinstall + [name for name in overwritten if any(distributions(name=name))]
    return [
        *command,
        *(f"--reinstall-package={name}" for name in again),
        f"--torch-backend={build.tag}",
        f"torch=={build.version}+{build.tag}",
        f"torchaudio=={TORCHAUDIO}+{build.tag}",
    ]
