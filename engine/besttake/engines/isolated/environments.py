"""Build an engine's environment with uv, once for each set of pins."""

import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path
from uv import find_uv_bin

from besttake.errors import ModelError
from besttake.keys import content_key

BASICS = ("cachetools", "numpy", "platformdirs", "pydantic", "regex", "soundfile", "soxr")
"""What besttake's own code needs in a child process, besides torch."""
_READY = "besttake-ready"


def pins(requirements: Path) -> list[str]:
    """Of the engine's own package, and of those that most affect what it makes."""
    rows = [row for row in requirements.read_text(encoding="utf-8").splitlines() if row and row[0] != "#"]
    return [*rows[:1], *(pin for pin in rows[1:] if pin.startswith(("torch==", "transformers==")))]


def environment_folder(requirements: Path) -> Path:
    key = content_key(requirements.read_text(encoding="utf-8"), sys.version_info[:2])
    return user_cache_path("besttake") / "environments" / f"{requirements.stem}-{key[:12]}"


def is_built(requirements: Path) -> bool:
    """Its Python is a link, which outlives an interpreter that is removed."""
    folder = environment_folder(requirements)
    return (folder / _READY).exists() and _python(folder).exists()


def build_environment(requirements: Path) -> Path:
    """Returns its Python. It needs the package index the first time, and no network after that."""
    folder = environment_folder(requirements)
    if not is_built(requirements):
        from filelock import FileLock

        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            if not is_built(requirements):
                _build(folder, requirements)
    return _python(folder)


def _build(folder: Path, requirements: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # What a killed build left.
    # The pins are complete, and leave out what the makers list for demos and training.
    install = ["pip", "install", "--no-deps", "--python", str(_python(folder)), "-r", str(requirements)]
    for arguments in (["venv", "--no-project", "--python", sys.executable, str(folder)], install):
        done = subprocess.run(
            [find_uv_bin(), "--quiet", *arguments],
            cwd=folder.parent,  # Away from any project, whose settings uv would read.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            reason = " ".join(done.stderr.split()).removeprefix("error: ")[:240]
            raise ModelError(
                f"The environment of {requirements.stem} could not be built in {folder} ({reason}). "
                "Check the network and the disk. `besttake doctor --download` builds it ahead of a run."
            )
    (folder / _READY).touch()


def _python(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
