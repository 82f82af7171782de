"""The command in a process of its own, with the stand-ins."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
WITH_A_NOISY_ENGINE = """
import time
from besttake.workers import spawning
from besttake_cli.__main__ import main
from tests.support.stand_ins import StandIns, as_asked, register

def perform(request):
    print("chatter")
    time.sleep(0.02)
    return as_asked(request)

# The stand-ins need no torch, which a spare worker would spend seconds importing.
spawning._PROGRAM = "import sys; sys.modules['torch'] = None; " + spawning._PROGRAM
{before}
register(StandIns(perform))
main()
"""
STAND_INS_BY_DEFAULT = """
import sys
sys.argv[2:2] = "--preset cpu --engine stand-in --speaker ear --asr reader --quality none".split()
"""


def run_script(script):
    """In bash, where `besttake` has the stand-ins as its default models."""
    program = Path("bin/besttake").resolve()
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable}{WITH_A_NOISY_ENGINE.format(before=STAND_INS_BY_DEFAULT)}")
    program.chmod(0o755)
    path = {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.run(command, env=_environment() | path, capture_output=True, text=True, timeout=120)


def _environment():
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "XDG_CACHE_HOME": str(Path("cache").resolve())}


def start(*arguments, env=None, before="", **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", WITH_A_NOISY_ENGINE.format(before=before), *arguments]
    return subprocess.Popen(command, env=_environment() | (env or {}), **pipes | streams)
