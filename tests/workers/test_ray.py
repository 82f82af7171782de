"""A real Ray cluster of two nodes on loopback. Each node has its own working folder and cache."""

import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.workers.faults import ROOT, eventually, finish, is_gone, notes, start

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.skipif(
        not find_spec("ray") or sys.platform != "linux", reason="needs the ray extra, on Linux"
    ),
]

LINES = [f"This is line {word}." for word in "abcdefghijkl"]
NODES_CARD = """
from pathlib import Path
from besttake.models import devices
from besttake.models.gpus.builds import Build
from besttake.models.gpus.diagnosis import diagnose
from besttake.models.gpus.probe import Card, DriverReport, TorchReport

def find_gpus():
    cards = [Card("Some card", int(Path(__file__).with_name("capability").read_text()), 1 << 34)]
    return diagnose(Build("2.14.1", 130), TorchReport(cards, ["sm_80"]), DriverReport(cards, "580.65", 130))

devices.find_gpus = find_gpus
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def node(home, port, name):
    (home / name).mkdir()
    log = home / f"{name}.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.workers.ray_node", str(port), name],
            cwd=home / name,
            env=os.environ | {"XDG_CACHE_HOME": str(home / name), "PYTHONPATH": f"{ROOT}:{home}"},
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 180
        while "ready\n" not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="module")
def cluster():
    """The address and the nodes' homes."""
    home, port = Path(tempfile.mkdtemp()), free_port()  # Short, since it is to hold sockets.
    (home / "sitecustomize.py").write_text(NODES_CARD)
    (home / "capability").write_text("80")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system, this keeps Ray on loopback.
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        patch.setenv("RAY_TMPDIR", str(home))
        patch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        with node(home, port, "head"), node(home, port, "second"):
            yield f"127.0.0.1:{port}", home
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def compared(project):
    """The project with a rolling engine that has weights, already run on this machine into `local`."""
    Path("model").mkdir()
    Path("model/weights.bin").write_bytes(b"the coordinator's alone")
    project.configure("[engines.rolling]\nfiles = ['weights.bin']")
    Path("job.toml").write_text(Path("job.toml").read_text().replace('"stand-in"', '"rolling"'))
    project.write_lines(*LINES)
    assert project.run("--out", "local").status == 0
    return project


def stored_takes(out):
    with closing(sqlite3.connect(Path(out, "store/store.sqlite"))) as database:
        return database.execute("SELECT * FROM takes").fetchall()


def test_the_cluster_makes_the_same_takes_and_winners_with_models_that_it_is_sent(compared, cluster):
    address, home = cluster

    outcome = finish(start(f"noted, {str(Path.cwd())!r}, pause_s=0.1", "--ray", address))

    assert outcome.status == 0, outcome.err
    assert f"cpu (2 workers) of the Ray cluster at {address}" in outcome.err
    assert len({pid for pid, _ in notes(".")}) == 2
    assert len(notes(".")) == len(stored_takes("out"))
    assert stored_takes("out") == stored_takes("local")
    assert compared.files() == compared.files(out="local")
    assert {path.parts[-5] for path in home.glob("*/besttake/models/*/weights.bin")} == {"head", "second"}


def test_the_clusters_gpus_choose_the_preset_and_each_gets_a_worker(project, cluster):
    Path("job.toml").write_text(Path("job.toml").read_text().replace('preset = "cpu"', ""))
    outcome = finish(start(f"noted, {str(Path.cwd())!r}", "--ray", cluster[0], "--takes", "1"))
    assert outcome.status == 0, outcome.err
    assert "Preset gpu on cuda (2 workers)" in outcome.err


def test_a_node_whose_torch_cannot_use_its_card_is_named_with_the_command_for_it(project, cluster):
    address, home = cluster
    (home / "capability").write_text("70")
    try:
        outcome = finish(start(f"noted, {str(Path.cwd())!r}", "--ray", address, "--device", "cuda"))
    finally:
        (home / "capability").write_text("80")
    error = outcome.err.splitlines()[-1]
    assert outcome.status == 1 and error.startswith(f"error: {socket.gethostname()} cuda:")
    assert "Fix that node" in error and "torch==2.14.1+cu126" in error


def test_a_stopped_worker_is_replaced_though_it_holds_its_nodes_only_core(compared, cluster):
    outcome = finish(start(f"hang_once, {str(Path.cwd())!r}, 'stop'", "--ray", cluster[0]))

    assert outcome.status == 0, outcome.err
    assert "hung and is replaced" in outcome.err
    assert compared.files() == compared.files(out="local")
    eventually(lambda: all(is_gone(int(path.name.removeprefix("hung-"))) for path in Path().glob("hung-*")))


def test_a_node_killed_part_way_changes_no_take_and_no_winner(compared, cluster):
    """The last test here, since the node stays dead."""
    outcome = finish(start(f"lose_node_once, {str(Path.cwd())!r}, 'second', 40", "--ray", cluster[0]))

    assert outcome.status == 0, outcome.err
    assert "Its batch is made again" in outcome.err
    assert len(notes(".")) > len(stored_takes("out"))
    assert stored_takes("out") == stored_takes("local")
    assert compared.files() == compared.files(out="local")
