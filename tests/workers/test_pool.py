"""Several workers and their failures, staged with threads in place of processes."""

import json
import random
import threading
import time
from collections import Counter

import pytest

from besttake.errors import ModelError
from besttake.workers import pool
from besttake.workers.messages import WorkerDiedError
from besttake.workers.worker import Worker
from tests.conftest import LINES
from tests.stand_ins import StandInJudge, as_asked

THREE = ("--device", "cpu") * 3
MANY_LINES = [f"This is line {word}." for word in "abcdefghijkl"]


@pytest.fixture(autouse=True)
def _no_rest(monkeypatch):
    monkeypatch.setattr(pool, "LONGEST_REST_S", 0)


def device_fault(request):
    raise RuntimeError("CUDA error: an illegal memory access was encountered")


def test_workers_share_the_takes_and_their_timing_changes_no_file(project, stage):
    project.write_lines(*MANY_LINES, MANY_LINES[0])
    alone = project.run("--out", "alone").json
    threads = Counter()

    def at_any_pace(request):
        threads[threading.get_ident()] += 1
        time.sleep(random.random() / 100)
        return as_asked(request)

    stage.perform = at_any_pace
    stage.forget()
    outcome = project.run(*THREE)

    assert project.files() == project.files(out="alone")
    assert (len(threads), threads.total()) == (3, alone["takes_made"])
    assert outcome.json["transcripts_made"] == alone["transcripts_made"]
    assert max(Counter(stage.loads).values()) == 3
    assert "on cpu (3 workers)" in outcome.err
    assert json.loads((project.out / "run.json").read_bytes())["devices"] == ["cpu"] * 3


def test_a_slice_is_sent_to_a_worker_once(project, monkeypatch):
    sent, speak = [], Worker.speak
    monkeypatch.setattr(Worker, "speak", lambda *given: sent.extend(given[2]) or speak(*given))
    project.run()
    assert len(sent) == len(set(sent)) == 5


def test_a_fault_of_the_device_costs_a_worker_and_no_take(project, stage):
    project.run("--out", "sound")
    stage.forget()
    stage.perform = lambda request: (device_fault if len(stage.batches) == 4 else as_asked)(request)

    outcome = project.run()

    assert outcome.status == 0
    assert "died (RuntimeError: CUDA error" in outcome.err
    assert stage.loads.count("stand-in") == 2
    assert project.files() == project.files(out="sound")


@pytest.mark.parametrize("devices", [(), THREE])
def test_a_line_that_kills_every_worker_is_flagged_and_takes_no_other_with_it(project, stage, devices):
    project.run("--out", "sound")
    stage.perform = lambda request: (device_fault if request.spoken == LINES[1] else as_asked)(request)

    outcome = project.run(*devices)

    assert outcome.status == 1
    assert "no file: en line 2 in ann: error" in outcome.err
    assert {take["line"] for take in project.table("takes") if take["flags"]} == {"2"}
    assert project.files("en/*") == project.files("en/en_00[13]*", out="sound")


def test_a_recogniser_that_keeps_dying_stops_the_run_and_passes_no_line(project, stage, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(StandInJudge, "transcribe", lambda *_: 1 / 0)
        outcome = project.run()
    made = len(stage.requests)

    assert outcome.status == 1
    assert "reader keeps failing (ZeroDivisionError" in outcome.err.splitlines()[-1]
    assert not project.files("en/*")
    assert project.run().json["takes_reused"] == made


@pytest.mark.parametrize("failure", [ModelError("it does not fit."), WorkerDiedError("it is gone")])
def test_a_device_that_cannot_load_is_left_out_unless_all_are_like_it(project, stage, monkeypatch, failure):
    def load_unless_full(worker, *given):
        if worker.device in full and given[0] == "speak":
            raise failure
        return load(worker, *given)

    load, full = Worker.load, {"mps"}
    monkeypatch.setattr(Worker, "load", load_unless_full)
    monkeypatch.setattr("besttake.workers.hardware.check_device", lambda device: None)
    stage.perform = lambda request: time.sleep(0.01) or as_asked(request)

    outcome = project.run("--device", "cpu", "--device", "mps")
    assert (outcome.status, outcome.json["files"]) == (0, 3)
    assert "goes on without mps" in outcome.err

    full.add("cpu")
    outcome = project.run("--device", "cpu", "--device", "mps", "--seed", 1)
    assert outcome.status == 1
    assert str(failure) in outcome.err.splitlines()[-1]
    assert "goes on without" not in outcome.err
