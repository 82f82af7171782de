"""Several engines on one device."""

from collections import Counter

import pytest

from besttake.audio.sound import Audio
from besttake.engines.protocol import Reference, Request
from besttake.models.budgets import ModelBudget
from besttake.text.duration import spoken_seconds
from besttake.workers import loaded, shares
from besttake.workers.protocol import Batch, Stage
from besttake.workers.residency import CPU_WORKING_BYTES
from besttake.workers.shares import divide_memory, has_moved, work_shares
from besttake.workers.worker import Worker
from tests.support.stand_ins import RATE, RollingStandIn, StandInEngine, babble, pitch_of, tone_saying


@pytest.mark.parametrize(
    ("wanted", "work", "expected"),
    [
        ([90, 90], [1, 1], [30, 30]),
        ([90, 90], [3, 1], [45, 15]),
        ([90, 5, 0], [1, 1, 1], [55, 5, 0]),
        ([20, 90, 90], [4, 1, 3], [20, 10, 30]),
        ([10], [1], [60]),
    ],
)
def test_memory_follows_the_work_and_what_one_does_not_want_goes_to_the_others(wanted, work, expected):
    allowed = divide_memory(60, dict(enumerate(wanted)), dict(enumerate(work)))
    assert [allowed[index] for index in range(len(wanted))] == pytest.approx(expected)


def test_shares_start_even_and_follow_the_takes_asked_for_but_never_reach_zero():
    first, early, late = (work_shares({"a": asked, "b": 0}) for asked in (0, 48, 100_000))
    assert first == early == {"a": 0.5, "b": 0.5}
    assert late == {"a": 1, "b": 1 / 8}
    assert has_moved(late, first) and not has_moved(early, first)


LINES = [f"This is line {first}{second}." for first in "abcde" for second in "abcdefghij"]


@pytest.fixture
def two_engines(project, monkeypatch):
    """Both have slots. Only the first sounds like the voice, so the audition gives it the lines."""

    class Named(RollingStandIn):
        def reserve(self, budget, warn):
            slots.append((self.name, super().reserve(budget, warn)))
            return self.slots

        def begin(self, request):
            request, _, frames = super().begin(request)
            pitch = pitch_of(request.slice.audio) * (1 if self.name == "good" else 1.3)
            take = tone_saying(
                request.spoken, spoken_seconds(request.spoken), pitch + request.seed % 97 / 100
            )
            return request, take, frames

    def load(spec, weights, device):
        engine = Named(spec.stand_ins)
        engine.name = spec.name
        return engine

    slots = []
    monkeypatch.setattr(StandInEngine, "load", load)
    project.write_lines(*LINES)
    flags = [*project.add_engine("good"), *project.add_engine("poor")]
    project.configure("[engines.good]\nbatch = 64\n[engines.poor]\nbatch = 64")
    return lambda *more: project.cli("run", "job.toml", *flags, "--takes", 4, *more), slots


@pytest.mark.slow
def test_the_engine_that_wins_the_audition_gets_the_memory_and_no_file_changes(
    project, two_engines, monkeypatch
):
    run, slots = two_engines
    run("--out", "roomy")
    slots.clear()
    monkeypatch.setattr(shares, "PRIOR_TAKES", 32)
    monkeypatch.setattr(
        loaded, "free_bytes", lambda device: CPU_WORKING_BYTES + 32 * RollingStandIn.SLOT_BYTES
    )

    assert run().status == 0

    first, last = dict(slots[:2]), dict(slots[-2:])
    assert first == {"good": 16, "poor": 16}
    assert last["good"] >= 3 * last["poor"] > 0 and sum(last.values()) <= 32
    assert project.files("en/*") == project.files("en/*", out="roomy") != {}


def test_a_nearly_empty_engine_has_fewer_turns_than_a_full_one_and_still_ends_its_takes(stand_ins):
    worker, turns = Worker("cpu"), []
    slice_ = Reference("a slice", Audio(babble(3), RATE))
    for name, takes in (("full", 120), ("sparse", 2)):
        engine = RollingStandIn(stand_ins)
        engine.step = lambda name=name, step=engine.step: turns.append(name) or step()
        worker._models[name] = loaded.LoadedModel(None, engine, slots=engine.reserve(ModelBudget(16), print))
        requests = {f"{name} {seed}": Request(LINES[0], seed, slice_) for seed in range(takes)}
        worker.submit(Batch(Stage.SYNTHESISE, name, requests, references={slice_.key: slice_.audio}))
    results = {}
    while len(results) < 122:
        results |= worker.collect().results
    together = Counter(turns[turns.index("sparse") : len(turns) - turns[::-1].index("sparse")])
    assert together["full"] > 5 * together["sparse"] > 0 and turns[-1] == "full"
