"""Several workers and their failures, simulated with threads in place of processes."""

import json
import random
import threading
import time
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from besttake.errors import ModelError, WorkerDiedError
from besttake.workers import local
from besttake.workers.local import WorkerProcess
from besttake.workers.protocol import Stage
from besttake.workers.worker import Worker
from tests.conftest import LINES
from tests.support.stand_ins import StandInJudge, as_asked
from tests.workers.faults import device_fault, kill_own_process, noted, notes, slow

THREE = ("--device", "cpu") * 3
MANY_LINES = [f"This is line {word}." for word in "abcdef"]


@pytest.fixture(autouse=True)
def _any_device(monkeypatch):
    monkeypatch.setattr("besttake.workers.placement.check_device", lambda device: None)


def test_workers_share_the_takes_and_their_timing_changes_no_file(project, stand_ins):
    project.write_lines(*MANY_LINES[:4], MANY_LINES[0])
    alone = project.run("--out", "alone").json
    threads = Counter()

    def at_any_pace(request):
        threads[threading.get_ident()] += 1
        time.sleep(random.random() / 100)
        return as_asked(request)

    stand_ins.perform = at_any_pace
    stand_ins.forget()
    outcome = project.run(*THREE)

    assert project.files() == project.files(out="alone")
    assert (len(threads), threads.total()) == (3, alone["takes_made"])
    assert outcome.json["transcripts_made"] == alone["transcripts_made"]
    assert max(Counter(stand_ins.loads).values()) == 3
    assert "on cpu (3 workers)" in outcome.err
    assert json.loads((project.out / "run.json").read_bytes())["devices"] == ["cpu"] * 3


def test_a_slice_is_sent_to_a_worker_once(project, monkeypatch):
    sent, submit = [], Worker.submit
    monkeypatch.setattr(Worker, "submit", lambda *given: sent.extend(given[1].references) or submit(*given))
    project.run()
    assert len(sent) == len(set(sent)) == 5


def test_a_fault_of_the_device_costs_a_worker_and_no_take(project, stand_ins):
    project.run("--out", "healthy")
    stand_ins.forget()
    stand_ins.perform = lambda request: (device_fault if len(stand_ins.batches) == 4 else as_asked)(request)

    outcome = project.run()

    assert outcome.status == 0
    assert "died (RuntimeError: CUDA error" in outcome.err
    assert stand_ins.loads.count("stand-in") == 2
    assert project.files() == project.files(out="healthy")


@pytest.mark.parametrize("devices", [slow(()), THREE])
def test_a_line_that_kills_every_worker_is_flagged_and_takes_no_other_with_it(project, stand_ins, devices):
    project.run("--out", "healthy")
    stand_ins.perform = lambda request: (device_fault if request.spoken == LINES[1] else as_asked)(request)

    outcome = project.run(*devices)

    assert outcome.status == 1
    assert "no file: en line 2 in ann: error" in outcome.err
    assert {take["line"] for take in project.table("takes") if take["flags"]} == {"2"}
    assert project.files("en/*") == project.files("en/en_00[13]*", out="healthy")


@pytest.mark.parametrize("failing", [Stage.SYNTHESISE, Stage.TRANSCRIBE])
@pytest.mark.parametrize("faulty", [slow(1), 4])
@pytest.mark.slow
def test_devices_that_fail_on_everything_cost_no_take_while_a_slow_one_works(
    project, monkeypatch, failing, faulty
):
    def fail_or_dawdle(worker, batch):
        if batch.stage is failing and worker.device == "mps":
            device_fault(batch)
        time.sleep(0.1 * (batch.stage is failing))
        return work(worker, batch)

    project.write_lines(*MANY_LINES)
    project.run("--out", "healthy", "--takes", 2)
    method = "_add" if failing is Stage.SYNTHESISE else "_run"
    work = getattr(Worker, method)
    monkeypatch.setattr(Worker, method, fail_or_dawdle)

    outcome = project.run("--device", "cpu", *("--device", "mps") * faulty, "--takes", 2)

    assert outcome.status == 0
    assert "died (RuntimeError: CUDA error" in outcome.err
    assert project.files() == project.files(out="healthy")


@pytest.mark.slow
def test_a_device_that_keeps_failing_where_another_does_not_is_left_out(project, monkeypatch):
    def fail_on_mps(worker, *given):
        time.sleep(0.02)
        return (device_fault(given) if worker.device == "mps" else speak)(worker, *given)

    speak = Worker._step
    monkeypatch.setattr(Worker, "_step", fail_on_mps)
    project.write_lines(*MANY_LINES)
    project.configure("[engines.stand-in]\nbatch = 1")
    assert (
        "without mps: The worker on mps keeps dying" in project.run("--device", "cpu", "--device", "mps").err
    )


@pytest.mark.parametrize("devices", [(), THREE])
def test_an_engine_that_kills_every_worker_stops_the_run_in_its_audition(project, stand_ins, devices):
    stand_ins.perform = device_fault
    outcome = project.run(*devices)
    assert outcome.status == 1
    assert "fails on every take (it kills the worker" in outcome.err.splitlines()[-1]
    assert not {request.spoken for request in stand_ins.requests} & set(LINES)


def test_a_judge_short_of_memory_gets_smaller_batches_and_no_new_worker(project, stand_ins, monkeypatch):
    def embed_few(judge, clips):
        if len(clips) > 2:
            raise RuntimeError("CUDA out of memory.")
        return embed(judge, clips)

    project.run("--out", "roomy")
    embed = StandInJudge.embed
    monkeypatch.setattr(StandInJudge, "embed", embed_few)
    assert "died" not in project.run().err
    assert project.files() == project.files(out="roomy")


def test_a_model_that_does_not_fit_is_not_called_damaged(project, monkeypatch):
    monkeypatch.setattr(StandInJudge, "load", lambda *_: bytearray(1 << 60))
    assert project.run().err.splitlines()[-1].startswith("error: ear does not fit on cpu. Free some memory")


@pytest.mark.parametrize(
    ("slip", "cause"), [slow(kill_own_process, "its process got signal 9"), (float, "ValueError")]
)
def test_a_recogniser_that_keeps_dying_stops_the_run_and_passes_no_line(
    project, stand_ins, monkeypatch, slip, cause
):
    project.write_lines(LINES[0])
    stand_ins.perform = partial(noted, Path.cwd())
    with monkeypatch.context() as patch:
        if slip is kill_own_process:
            patch.setattr(local, "WorkerProcess", WorkerProcess)
        outcome = project.run(*project.add_recogniser("doomed", slip))
    made = len({seed for _, seed in notes(".")})

    assert outcome.status == 1
    assert f"doomed keeps failing ({cause}" in outcome.err.splitlines()[-1]
    assert not project.files("en/*")
    assert project.run().json["takes_reused"] == made == 8


@pytest.mark.parametrize("failure", [ModelError("it does not fit."), WorkerDiedError("it is gone")])
@pytest.mark.slow
def test_a_device_that_cannot_load_is_left_out_unless_all_are_like_it(
    project, stand_ins, monkeypatch, failure
):
    def load_unless_full(worker, *given):
        if worker.device in full and "stand-in" in {each.spec.name for each in given[0].values()}:
            raise failure
        return load(worker, *given)

    load, full = Worker.load, {"mps"}
    monkeypatch.setattr(Worker, "load", load_unless_full)
    stand_ins.perform = lambda request: time.sleep(0.01) or as_asked(request)

    outcome = project.run("--device", "cpu", "--device", "mps")
    assert (outcome.status, outcome.json["files"]) == (0, 3)
    assert "goes on without mps" in outcome.err

    full.add("cpu")
    outcome = project.run("--device", "cpu", "--device", "mps", "--seed", 1)
    assert outcome.status == 1
    assert str(failure) in outcome.err.splitlines()[-1]
    assert "goes on without" not in outcome.err
