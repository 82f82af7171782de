"""Workers that hang, and slow ones that do not. The limits are the real ones, on a faster clock."""

import asyncio
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from besttake.audio.encode import to_bytes
from besttake.audio.sound import Audio
from besttake.engines.protocol import LearningRequest, Reference, Request
from besttake.voices.strangers import Stranger
from besttake.workers import hangs, local, worker
from besttake.workers.hangs import Watchdog, WorkerHungError, loading_limit_s, work_limit_s
from besttake.workers.local import WorkerProcess
from besttake.workers.protocol import Stage, StoredClip
from tests.conftest import LINES
from tests.support.stand_ins import RATE, RollingStandIn, StandInEngine, as_asked, babble
from tests.workers.faults import FastClock, eventually, first_time, hang, hang_once, is_gone, slow

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

REPLACED = "hung and is replaced (it made no progress for "
SENTENCE = Request(
    "We walked home in the rain, since nobody had thought to bring a coat for the evening.", 0, None
)


@pytest.fixture
def processes(project, monkeypatch):
    project.run("--out", "healthy")
    monkeypatch.setattr(local, "WorkerProcess", WorkerProcess)
    monkeypatch.setattr(hangs, "tick", FastClock("."))
    return project


def assert_replaced_at_no_cost(project, outcome):
    assert (outcome.status, REPLACED in outcome.err) == (0, True), outcome.err
    assert project.files("en/*") == project.files("en/*", out="healthy")
    (hung,) = Path().glob("hung-*")
    eventually(lambda: is_gone(int(hung.name.removeprefix("hung-"))))


@pytest.mark.parametrize("how", ["sleep", slow("spin"), slow("stop")])
@pytest.mark.slow
def test_an_engine_that_hangs_once_is_replaced_and_changes_no_file(processes, stand_ins, how):
    stand_ins.perform = partial(hang_once, Path.cwd(), how)
    assert_replaced_at_no_cost(processes, processes.run())


def hang_at_first(folder, result, *_):
    if first_time(folder):
        hang(folder)
    return result


@pytest.mark.slow
def test_a_judge_that_hangs_is_replaced(processes, stand_ins):
    folder = Path.cwd()
    stand_ins.traits["reader"] = {"slip": lambda words: hang_at_first(folder, words)}
    assert_replaced_at_no_cost(processes, processes.run())


@pytest.mark.slow
def test_a_worker_that_hangs_as_it_loads_is_replaced(processes, stand_ins):
    folder = Path.cwd()
    engine = SimpleNamespace(speak=lambda requests: map(as_asked, requests))
    stand_ins.traits["stand-in"] = {"load": lambda *_: hang_at_first(folder, engine)}
    assert_replaced_at_no_cost(processes, processes.run())


@pytest.mark.slow
def test_a_line_that_always_hangs_is_flagged_and_the_others_are_finished(processes, stand_ins):
    folder = Path.cwd()
    stand_ins.perform = lambda request: hang(folder) if request.spoken == LINES[1] else as_asked(request)
    processes.configure("audition = 0\ntakes = 1\nextra_takes = 0")

    outcome = processes.run()

    assert (outcome.status, outcome.json["files"]) == (1, 2)
    assert "no file: en line 2 in ann: error" in outcome.err
    assert "it kills the worker: it made no progress" in outcome.err


@pytest.fixture
def stepping(project, monkeypatch):
    """A rolling engine whose first steps end no take. Each is a second to the watchdog and to the worker."""
    clock = SimpleNamespace(steps=0, idle_steps=0, stuck=None)
    step = RollingStandIn.step

    def slow_step(engine):
        clock.stuck = clock.stuck or engine
        if engine is not clock.stuck or clock.steps >= clock.idle_steps:
            return step(engine)
        time.sleep(0.002)
        clock.steps += 1
        return {}

    async def tick(answer):
        before = clock.steps
        while clock.steps == before and not answer.done():
            await asyncio.wait([answer], timeout=0.001)

    monkeypatch.setattr(RollingStandIn, "step", slow_step)
    monkeypatch.setattr(hangs, "tick", tick)
    monkeypatch.setattr(worker, "HEARTBEAT_S", 0.002)
    monkeypatch.setattr(worker, "time", SimpleNamespace(monotonic=lambda: clock.steps))
    return clock


@pytest.mark.slow
def test_a_rolling_engine_may_work_for_minutes_before_its_first_take_ends(project, stand_ins, stepping):
    stepping.idle_steps = 600
    outcome = project.run("--engine", "rolling")
    assert (outcome.status, stepping.steps, stand_ins.loads.count("rolling")) == (0, 600, 1)


@pytest.mark.slow
def test_a_rolling_engine_that_never_ends_a_take_is_replaced(project, stepping):
    stepping.idle_steps = 3_000
    outcome = project.run("--engine", "rolling")
    assert (outcome.status, outcome.json["files"], REPLACED in outcome.err) == (0, 3, True)
    assert stepping.steps < stepping.idle_steps


def wait_for(watchdog, monkeypatch, ticks, limit_s):
    """For an answer that comes after so many ticks."""
    left = iter(range(ticks))

    async def tick(answer):
        if next(left, None) is None:
            answer.set_result("answer")

    async def wait():
        return await watchdog.wait(asyncio.Future(), limit_s)

    monkeypatch.setattr(hangs, "tick", tick)
    return asyncio.run(wait())


def test_work_that_is_added_during_a_wait_extends_it(monkeypatch):
    limits_s = iter([200, 400])
    assert wait_for(Watchdog(), monkeypatch, 300, limits_s.__next__) == "answer"


def test_a_worker_that_has_been_slow_is_given_longer(monkeypatch):
    with pytest.raises(WorkerHungError, match="no progress for 3 minutes"):
        wait_for(Watchdog(), monkeypatch, 900, lambda: 180)
    watchdog = Watchdog()
    assert [wait_for(watchdog, monkeypatch, ticks, lambda: 180) for ticks in (100, 900)] == ["answer"] * 2


def test_a_night_of_sleep_is_one_tick():
    async def sleep_through():
        loop = asyncio.get_running_loop()
        waiting = asyncio.ensure_future(Watchdog().wait(answer := loop.create_future(), lambda: 180))
        await asyncio.sleep(0.01)
        loop.time = lambda: time.monotonic() + 8 * 3600
        await asyncio.sleep(0.01)
        answer.set_result("answer")
        return await waiting

    assert asyncio.run(sleep_through()) == "answer"


def queue_of(stage, gigabytes):
    return SimpleNamespace(stage=stage, model=SimpleNamespace(spec=StandInEngine, file_bytes=gigabytes * 1e9))


def test_the_limit_follows_the_weights_and_the_audio():
    def limit_s(gigabytes, items, device="cpu", stage=Stage.SYNTHESISE, is_rolling=False):
        return work_limit_s(queue_of(stage, gigabytes), items, device, is_rolling)

    assert limit_s(0, [SENTENCE] * 64) < 180 < 1800 < limit_s(1.35, [SENTENCE])
    assert limit_s(1, [SENTENCE]) == limit_s(1, [SENTENCE] * 64, "cuda") < limit_s(1, [SENTENCE] * 2)
    assert 600 < limit_s(2.5, [SENTENCE] * 128, is_rolling=True) < 900
    assert limit_s(0, [Audio(babble(60), RATE)], stage=Stage.RATE) == 720
    assert loading_limit_s(0) < 300 < 1800 < loading_limit_s(6e9)


def test_every_kind_of_item_is_measured_by_its_audio(demo_voice):
    window = demo_voice.window(0, 1_000)
    flac = to_bytes(window.audio, "FLAC")
    learning = LearningRequest("ann", [Reference("key", window.audio)] * 5, "en")
    for item in (window, Stranger(window, 1.0), flac, StoredClip([flac], ()), learning):
        assert work_limit_s(queue_of(Stage.EMBED, 0), [item], "cpu", False) == pytest.approx(220, abs=5)
