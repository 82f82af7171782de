"""Workers as real processes."""

import errno
import os
import signal
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

from besttake.errors import WorkerDiedError
from besttake.models.devices import cores
from besttake.store.takes import TakeStore
from besttake.workers import local
from besttake.workers.local import WorkerProcess
from besttake.workers.spawning import spare_worker
from tests.workers.faults import (
    HalfAnAnswer,
    die_once,
    eventually,
    finish,
    is_gone,
    noted,
    notes,
    slow,
    start,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

TWO = ("--device", "cpu") * 2


@pytest.fixture
def processes(project, monkeypatch):
    project.run("--out", "in-threads")
    monkeypatch.setattr(local, "WorkerProcess", WorkerProcess)
    return project


@pytest.mark.parametrize("devices", [(), slow(TWO)])
@pytest.mark.slow
def test_a_killed_workers_batch_is_made_again(processes, stand_ins, devices):
    stand_ins.perform = partial(die_once, Path.cwd(), 15)

    outcome = processes.run(*devices)

    assert outcome.status == 0
    assert "died (its process got signal 9" in outcome.err
    assert processes.files() == processes.files(out="in-threads")
    assert 1 <= len(notes(".")) - outcome.json["takes_made"] <= 4
    assert all(is_gone(pid) for pid, _ in notes("."))


def test_a_death_in_the_middle_of_a_message_is_noticed():
    process = WorkerProcess("cpu", threads=1)
    death = process.call("free_bytes", HalfAnAnswer()).exception(timeout=60)
    process.end()
    assert (type(death), str(death)) == (WorkerDiedError, "its process exited with status 3")


@pytest.mark.slow
def test_a_disk_that_fills_ends_the_run_and_its_workers(processes, stand_ins, monkeypatch):
    def fill_up(*given):
        raise OSError(errno.ENOSPC, "No space left on device")

    stand_ins.perform = partial(noted, Path.cwd(), pause_s=0.05)
    monkeypatch.setattr(TakeStore, "add", fill_up)
    outcome = processes.run()
    assert outcome.status == 1
    assert "make room" in outcome.err.splitlines()[-1]
    assert all(is_gone(pid) for pid, _ in notes("."))


@pytest.mark.slow
def test_one_process_lasts_the_run_and_its_prints_are_no_results(project):
    outcome = finish(start("chatter, '.'", "--json"))
    assert len({pid for pid, _ in notes(".")}) == 1
    assert outcome.json["files"] == 3
    assert "chatter" in outcome.err


@pytest.mark.parametrize(
    ("send", "sign", "status"),
    [
        (os.killpg, signal.SIGINT, 130),
        slow(os.killpg, signal.SIGTERM, 130),
        slow(os.kill, signal.SIGTERM, 130),
        slow(os.kill, signal.SIGKILL, -9),
    ],
)
@pytest.mark.slow
def test_no_worker_outlives_the_run_and_finished_takes_are_kept(project, send, sign, status):
    run = start("noted, '.', pause_s=0.2", *TWO)
    eventually(lambda: len(notes(".")) > 12)
    send(run.pid, sign)

    outcome = finish(run)
    assert outcome.status == status
    assert "Traceback" not in outcome.err
    eventually(lambda: all(is_gone(pid) for pid, _ in notes(".")))
    assert project.run().json["takes_reused"] >= 4


@pytest.mark.parametrize("extra_threads", [0, slow(1)])
@pytest.mark.slow
def test_a_spare_becomes_the_worker_only_if_it_has_the_right_threads(extra_threads):
    before = set(psutil.Process().children())
    with spare_worker():
        (spare,) = set(psutil.Process().children()) - before
        process = WorkerProcess("cpu", threads=cores() + extra_threads)
        assert process.call("free_bytes").result(timeout=60) > 0
        (worker,) = set(psutil.Process().children()) - before
        process.end()
    assert (worker == spare) == (not extra_threads)


def test_a_spare_that_is_not_used_is_ended():
    before = set(psutil.Process().children())
    with spare_worker():
        (spare,) = set(psutil.Process().children()) - before
    assert is_gone(spare.pid)
