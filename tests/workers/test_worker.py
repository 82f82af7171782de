"""What a worker makes of a model's slips, which are likeliest in a new plugin."""

import asyncio
import threading
from collections import Counter
from types import SimpleNamespace
from unittest.mock import AsyncMock

import numpy as np
import pytest

from besttake.audio.sound import Audio
from besttake.run.verdicts import QualityQueue
from besttake.workers.dispatcher import BATCHES_ON_A_GPU, Dispatcher
from besttake.workers.protocol import Capacity
from tests.support.stand_ins import StandInEngine, StandInJudge, as_asked


def test_embeddings_of_any_length_give_cosines(project, monkeypatch):
    project.run("--takes", 2)
    expected = [float(take["similarity"]) for take in project.table("takes")]
    embed = StandInJudge.embed
    monkeypatch.setattr(StandInJudge, "embed", lambda *given: [3 * each for each in embed(*given)])
    project.out = project.out.with_name("scaled")
    project.run("--takes", 2, "--out", project.out)
    assert [float(take["similarity"]) for take in project.table("takes")] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "slip", [lambda take: take.samples, lambda take: Audio(take.samples[None], take.rate)]
)
def test_an_engine_that_gives_no_mono_audio_is_told_so_and_costs_no_worker(project, stand_ins, slip):
    stand_ins.perform = lambda request: slip(as_asked(request))
    outcome = project.run()
    assert (outcome.status, stand_ins.loads.count("stand-in")) == (1, 1)
    assert "it should give Audio(samples, rate)" in outcome.err.splitlines()[-1]


def test_speak_gets_no_more_than_its_batch_and_a_miscounted_one_is_made_take_by_take(
    project, stand_ins, monkeypatch
):
    monkeypatch.setattr("besttake.workers.placement.check_device", lambda device: None)
    project.run("--device", "cuda", "--out", "whole")
    assert max(map(len, stand_ins.batches)) == 4
    monkeypatch.setattr(StandInEngine, "speak", lambda engine, requests: [as_asked(requests[0])])
    assert "failed" not in project.run().err
    assert project.files() == project.files(out="whole")


def test_samples_in_double_precision_give_the_same_files(project, stand_ins):
    project.run("--takes", 2, "--out", "single")
    stand_ins.perform = lambda request: Audio(
        (take := as_asked(request)).samples.astype(np.float64), take.rate
    )
    project.run("--takes", 2)
    assert project.files() == project.files(out="single")


@pytest.mark.parametrize(
    ("method", "result", "named"),
    [
        ("embed", lambda clips: [np.full(2, np.nan)] * len(clips), "ear gives only zeros or NaN"),
        ("embed", lambda clips: [np.zeros(2)] * len(clips), "ear gives only zeros or NaN"),
        ("embed", lambda clips: [np.ones((3, 2))] * len(clips), "ear should give one vector for each clip"),
        ("transcribe", lambda clips: "words", "reader should give a list with one result for each clip"),
        ("transcribe", lambda clips: [{"text": ""}] * len(clips), "reader should give a string for each"),
    ],
)
def test_a_judges_bad_output_stops_the_run_and_is_named(project, monkeypatch, method, result, named):
    monkeypatch.setattr(StandInJudge, method, lambda judge, clips, **_: result(clips))
    outcome = project.run()
    assert (outcome.status, named in outcome.err.splitlines()[-1]) == (1, True), outcome.err
    assert not project.files("en/*")


def test_one_take_whose_embedding_is_not_finite_only_loses(project, monkeypatch):
    def embed_badly_once(judge, clips):
        return [
            each * (next(faults, 1) if clip.seconds < 5 else 1)
            for each, clip in zip(embed(judge, clips), clips, strict=True)
        ]

    embed, faults = StandInJudge.embed, iter([np.nan])
    monkeypatch.setattr(StandInJudge, "embed", embed_badly_once)
    project.configure("audition = 0")
    assert project.run("--takes", 2).json["files"] == 3
    assert [take["kept"] for take in project.table("takes") if take["similarity"] == "0"] == ["0"]


def test_a_judge_that_runs_on_the_cpu_does_not_hold_up_a_gpu(project, monkeypatch):
    threads, embed = {}, StandInJudge.embed

    def note_thread(judge, clips):
        threads.setdefault(judge.name, set()).add(threading.get_ident())
        return embed(judge, clips)

    monkeypatch.setattr(StandInJudge, "embed", note_thread)
    monkeypatch.setattr("besttake.workers.placement.check_device", lambda device: None)
    aside = project.add_judge("aside", "Ear", cpu_only=True)
    assert project.run("--device", "mps", "--speaker", "ear", "--speaker", aside).status == 0
    assert len(threads["ear"]) == 1 and not threads["ear"] & threads["aside"]


@pytest.mark.parametrize(
    ("device", "expected"),
    [("cuda", {"on the cpu": BATCHES_ON_A_GPU, "on the card": BATCHES_ON_A_GPU}), ("cpu", {"on the cpu": 1})],
)
def test_each_model_has_its_own_places_on_a_gpu_and_a_cpu_has_one_in_all(device, expected):
    def queue_of(name, cpu_only):
        spec = SimpleNamespace(name=name, cpu_only=cpu_only, batch_size=lambda device: 1)
        queue = QualityQueue(SimpleNamespace(spec=spec, key="", weights=(), file_bytes=0), store=None)
        for key in "abcde":
            queue.put(key, Audio(np.zeros(1), 1))
        return queue

    async def fill():
        queues = [queue_of("on the cpu", True), queue_of("on the card", False)]
        dispatcher = Dispatcher(SimpleNamespace(device=device, call=AsyncMock(return_value=set())))
        dispatcher.expect(queues)
        dispatcher.capacities = {queue.model_id: Capacity(1, False) for queue in queues}
        while queue := dispatcher.next_queue(more_is_coming=False):
            await dispatcher.submit(queue, most=1)
        return Counter(ticket.queue.model.spec.name for ticket in dispatcher.in_flight.values())

    assert asyncio.run(fill()) == expected
