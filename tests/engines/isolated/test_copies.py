"""Copies of an engine that share a card, here with a wrapper that has no model."""

import math

import psutil
import pytest

from besttake.audio.sound import Audio
from besttake.engines.isolated import copies
from besttake.engines.isolated.parent import EngineError
from besttake.engines.protocol import Reference, Request
from besttake.engines.registry import engine_spec
from besttake.errors import WorkerDiedError
from besttake.models.budgets import ModelBudget
from besttake.models.weights import load
from tests.support.stand_ins import RATE, babble, words_in
from tests.support.takes import no_warning, speak
from tests.support.unruly import UnrulySpec

SLICE = Reference("a slice", Audio(babble(3), RATE))
COPY = copies.WORKING_BYTES


@pytest.fixture
def one_at_a_time(unruly, monkeypatch):
    monkeypatch.setattr(UnrulySpec, "gpu_batch", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "16")
    return unruly


@pytest.fixture
def engine(one_at_a_time):
    return load(engine_spec("unruly", "en", {}), "cuda")


def say(engine, *texts):
    return speak(engine, [Request(text, 0, SLICE) for text in texts])


def children():
    return len(psutil.Process().children())


def test_only_a_card_gets_copies_and_only_of_an_engine_that_does_not_batch(unruly):
    for name in ("chatterbox", "cosyvoice"):
        assert [*map(engine_spec(name, "en", {}).batch_size, ("cuda:1", "cpu"))] == [8, 1]
    assert engine_spec("unruly", "en", {}).batch_size("cuda") == UnrulySpec.gpu_batch


@pytest.mark.slow
def test_copies_speak_at_the_same_time_and_a_failure_is_one_takes_alone(engine):
    assert engine.reserve(ModelBudget(3), no_warning) == 3
    *takes, failed, endless = say(engine, "meet a", "meet b", "meet c", "then", "fail", "endless")
    assert [*map(words_in, takes)] == ["meet a", "meet b", "meet c", "then"]
    assert isinstance(failed, EngineError) and endless is None


@pytest.mark.slow
def test_their_number_follows_the_memory_the_work_and_the_cores(engine, monkeypatch):
    def reserve(memory_bytes=math.inf, speech_s=1e6):
        return engine.reserve(ModelBudget(8, memory_bytes, speech_s), no_warning), children() - others

    others = children() - 1
    assert reserve(speech_s=90) == reserve(0.9 * COPY) == (1, 1)
    assert engine.wanted_bytes(ModelBudget(8, speech_s=200)) == 2 * COPY
    assert reserve(2.5 * COPY) == (3, 3)
    assert reserve(speech_s=90) == (3, 3), "those that have loaded are kept"
    assert reserve(1.5 * COPY) == (2, 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert reserve() == (2, 2)
    monkeypatch.setenv("OMP_NUM_THREADS", "16")
    monkeypatch.setattr("besttake.models.devices.free_bytes", lambda device: 0)
    assert reserve() == (2, 2)


@pytest.mark.slow
def test_a_further_copy_that_does_not_load_is_done_without(engine, one_at_a_time):
    (one_at_a_time / "damaged").touch()
    warnings = []
    assert engine.reserve(ModelBudget(2), warnings.append) == 1
    assert "its weights are damaged" in warnings[0]
    assert words_in(say(engine, "still here")[0]) == "still here"


@pytest.mark.slow
def test_a_copys_crash_is_the_workers(engine):
    engine.reserve(ModelBudget(2), no_warning)
    with pytest.raises(WorkerDiedError, match="last words"):
        say(engine, "all is well", "crash")


@pytest.mark.slow
def test_a_job_on_copies_writes_the_files_of_one(project, one_at_a_time, monkeypatch):
    monkeypatch.setattr("besttake.workers.placement.check_device", lambda device: None)
    monkeypatch.setattr("besttake.workers.loaded.free_bytes", lambda device: 80 << 30)
    monkeypatch.setattr("besttake.engines.wrapper.MOST_COPIES", 3)
    monkeypatch.setattr(copies, "SPEECH_FOR_EACH_COPY_S", 1)
    flags = "--engine", "unruly", "--takes", 2
    assert project.run(*flags, "--device", "cuda").status == 0
    assert len(list(one_at_a_time.glob("loaded-*"))) == 3
    project.run(*flags, "--out", "one")
    assert project.files("en/*") == project.files("en/*", out="one") != {}
