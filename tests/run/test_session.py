"""Workers and models that outlive a job."""

import asyncio
import os
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

import besttake
from besttake.models import weights
from besttake.models.loading import load_concurrently, others_may_load
from besttake.run import scheduler as scheduling
from besttake.run.events import LineFinished
from besttake.workers import local
from besttake.workers.local import WorkerProcess
from tests.support.stand_ins import StandInEngine, StandInJudge, as_asked, press_ctrl_c
from tests.workers.faults import ROOT, noted, notes
from tests.workers.test_local import eventually, is_gone

MODELS = {"preset": "cpu", "engine": "rolling", "speaker": "ear", "asr": "reader"}


def test_jobs_of_any_kind_share_one_loading_and_give_their_usual_files(project, stand_ins, auditions):
    besttake.render("job.toml", engine="rolling", out="alone", seed=1)
    stand_ins.forget()
    with besttake.Session() as session:
        session.render("job.toml", engine="rolling")
        assert session.say("Hello there.", "voices/ann.wav", **MODELS).audio.seconds > 0.5
        session.render("job.toml", engine="rolling", out="again", seed=1)
    assert sorted(stand_ins.loads) == ["ear", "reader", "rolling"]
    assert project.files(out="again") == project.files(out="alone") != project.files()


@pytest.mark.slow
def test_another_engine_takes_the_place_of_the_last_and_the_judges_stay(project, stand_ins):
    with besttake.Session() as session:
        session.render("job.toml", engine="rolling")
        session.render("job.toml", out="other")
    assert sorted(stand_ins.loads) == ["ear", "reader", "rolling", "stand-in"]


@pytest.mark.slow
def test_it_goes_on_after_bad_input_an_interruption_and_a_change_of_devices(project, stand_ins):
    with besttake.Session() as session:
        session.render("job.toml", engine="rolling", takes=1)
        with pytest.raises(besttake.InputError):
            session.render("job.toml", takes=0)
        session.render("job.toml", engine="rolling", takes=2)
        assert stand_ins.loads.count("rolling") == 1

        presses = iter([press_ctrl_c])
        stand_ins.perform = lambda request: next(presses, as_asked)(request)
        with pytest.raises(KeyboardInterrupt):
            session.render("job.toml", out="stopped")
        assert session.render("job.toml", out="stopped").files == 3
        assert session.render("job.toml", out="two", device=["cpu", "cpu"]).files == 3
    assert project.files(out="two") == project.files(out="stopped")


def test_a_second_job_at_the_same_time_is_refused_and_the_first_goes_on(project):
    def begin_another(event):
        if isinstance(event, LineFinished):
            with pytest.raises(besttake.BesttakeError, match="another job"):
                session.render("job.toml", out="inner")

    with besttake.Session() as session:
        assert session.render("job.toml", on_event=begin_another).files == 3


@pytest.mark.slow
def test_one_process_serves_every_job_is_replaced_if_it_dies_and_ends_with_the_session(
    project, stand_ins, monkeypatch
):
    monkeypatch.setattr(local, "WorkerProcess", WorkerProcess)
    stand_ins.perform = partial(noted, Path.cwd())
    with besttake.Session() as session:
        for seed in (1, 2):
            session.render("job.toml", takes=1, seed=seed)
        (first,) = {pid for pid, _ in notes(".")}
        psutil.Process(first).kill()
        assert session.render("job.toml", takes=1, seed=3).files == 3
        second = notes(".")[-1][0]
        assert second != first and not is_gone(second)
    assert is_gone(second)


@pytest.mark.slow
def test_a_program_that_leaves_its_session_open_still_ends_and_so_does_its_worker(project):
    program = (
        "import besttake, functools\n"
        "from tests.support.stand_ins import StandIns, register; from tests.workers.faults import noted\n"
        "register(StandIns(functools.partial(noted, '.')))\n"
        "session = besttake.Session(); print(session.render('job.toml', takes=1).files)\n"
    )
    Path("program.py").write_text(f"import sys; sys.path.insert(0, {str(ROOT)!r})\n{program}")
    done = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, "3\n", "")
    eventually(lambda: all(is_gone(pid) for pid, _ in notes(".")))


def test_a_jobs_models_load_side_by_side(project, monkeypatch):
    together = threading.Barrier(3, timeout=60)

    def wait_for_the_others(load, *given):
        with others_may_load():
            together.wait()
        return load(*given)

    for kind in (StandInEngine, StandInJudge):
        monkeypatch.setattr(kind, "load", lambda *given, load=kind.load: wait_for_the_others(load, *given))
    assert project.run().status == 0


def test_only_one_model_is_built_at_a_time():
    crowded = threading.Barrier(2, timeout=0.3)
    with pytest.raises(threading.BrokenBarrierError):
        load_concurrently([crowded.wait] * 2)


def test_a_run_that_needs_only_a_recogniser_loads_only_that(project, stand_ins):
    project.run()
    stand_ins.forget()
    project.run(*project.add_recogniser("second"))
    assert stand_ins.loads == ["second"]


def test_a_model_folder_is_hashed_again_only_when_it_has_changed(tmp_path, monkeypatch):
    hashed, file_digest = [], weights.file_digest
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(weights, "file_digest", lambda path: hashed.append(path) or file_digest(path))
    model = tmp_path / "model.bin"

    def revision():
        return weights.Files(str(tmp_path), [model.name]).fetch().revision

    model.write_bytes(b"a" * (2 << 20))
    first = revision()
    assert (revision(), len(hashed)) == (first, 2), "a file this new could change within its clock's tick"
    monkeypatch.setattr(weights, "CLOCK_TICK_S", 0)
    assert ({revision(), revision(), revision()}, len(hashed)) == ({first}, 3)

    times = model.stat()
    time.sleep(0.05)
    model.write_bytes(b"b" * (2 << 20))
    os.utime(model, ns=(times.st_atime_ns, times.st_mtime_ns))
    second = revision()
    assert second != first
    for note in (tmp_path / "cache").glob("besttake/digests/*"):
        note.write_bytes(note.read_bytes()[:-5])
    assert revision() == second


def test_work_that_no_one_waits_for_does_not_reach_the_next_job(project, stand_ins, monkeypatch):
    async def and_one_more(scheduler, pool, **more):
        await run(scheduler, pool, **more)
        queue = scheduler.queues.engines["stand-in"]
        queue.put("unwanted", stand_ins.requests[0])
        while queue.waiting:
            await asyncio.sleep(0)

    run = scheduling.Scheduler.speak
    with besttake.Session() as session:
        with monkeypatch.context() as patch:
            patch.setattr(scheduling.Scheduler, "speak", and_one_more)
            session.render("job.toml")
        assert session.render("job.toml", out="next").files == 3
