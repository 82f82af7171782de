"""An engine with slots, and the judges beside it, on stand-ins."""

import json
import threading
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from besttake.errors import CacheTooLargeError
from besttake.search.sentences import SENTENCES
from besttake.workers import loaded, synthesis, worker
from besttake.workers.protocol import Stage
from besttake.workers.queue import RequestQueue
from besttake.workers.residency import CPU_WORKING_BYTES
from besttake.workers.worker import Worker
from tests.conftest import LINES
from tests.support.stand_ins import RollingStandIn, StandInJudge, as_asked, write_voice
from tests.workers.faults import device_fault

ROLLING = "--engine", "rolling"
MANY_LINES = [
    f"Line {first}{second}{', and more' * len(first)}." for second in "abcdefghij" for first in ("a", "bb")
]


@pytest.fixture
def job(project):
    """Six lines of two lengths, with more takes than there are slots."""
    project.write_lines(*MANY_LINES[:6])
    project.configure("audition = 0\ntakes = 5\n[engines.rolling]\nbatch = 16")
    return project


@pytest.fixture
def submitted(monkeypatch):
    batches, submit = [], Worker.submit
    monkeypatch.setattr(Worker, "submit", lambda *given: batches.append(given[1]) or submit(*given))
    return batches


def test_neither_slots_nor_workers_change_a_file(job, stand_ins):
    job.run(*ROLLING)
    assert (max(map(len, stand_ins.steps)), len(job.files("en/*"))) == (16, 6)
    job.configure("audition = 0\ntakes = 5\n[engines.rolling]\nbatch = 1")
    job.run(*ROLLING, "--out", "one-slot", "--device", "cpu", "--device", "cpu")
    assert job.files() == job.files(out="one-slot")


def test_a_take_is_stored_and_its_slot_reused_while_its_neighbours_go_on(job, stand_ins, monkeypatch):
    step, finish = RollingStandIn.step, RequestQueue.finish
    unstored, patience = set(), iter(range(30_000))

    def step_once_stored(engine):
        if unstored and next(patience, None) is not None:
            time.sleep(0.001)
            return {}
        unstored.update(takes := step(engine))
        return takes

    def note_stored(queue, results):
        finish(queue, results)
        unstored.difference_update(str(ticket.serial) for ticket, _ in results)

    monkeypatch.setattr(RollingStandIn, "step", step_once_stored)
    monkeypatch.setattr(RequestQueue, "finish", note_stored)
    job.configure("audition = 0\ntakes = 4\n[engines.rolling]\nbatch = 8")
    job.run(*ROLLING)
    steps = [{request.seed for request in step} for step in stand_ins.steps]
    assert any(before & after and after - before for before, after in pairwise(steps))
    assert next(patience, None) is not None


@pytest.mark.slow
def test_voices_and_languages_share_the_slots_and_lines_still_end_in_order(job, stand_ins):
    job.write_lines(*MANY_LINES)
    write_voice(Path("voices/bob.wav"), pitch=120)
    Path("de.txt").write_text("".join(f"Das ist die Zeile {word}.\n" for word in "abcdefghijklmnopqrst"))
    Path("two.toml").write_text(
        'voices = "voices"\nspeaker = "ear"\nasr = "reader"\npreset = "cpu"\nengine = "rolling"\n'
        "[engines.rolling]\nbatch = 64\n"
        '[languages.en]\ntext = "lines.txt"\n[languages.de]\ntext = "de.txt"\n'
    )
    rows = job.cli("run", "two.toml", "--stream").objects

    assert [(row["language"], row["voice"], row["line"]) for row in rows] == [
        (language, voice, line)
        for language in ("en", "de")
        for voice in ("ann", "bob")
        for line in range(1, 21)
    ]
    assert Counter(stand_ins.loads) == dict.fromkeys(["rolling", "ear", "reader"], 1)
    auditions = [
        [each for each in step if each.spoken in SENTENCES[each.language]] for step in stand_ins.steps
    ]
    assert any(len({each.language for each in step}) == 2 for step in auditions)
    assert any(len({each.slice.key for each in step}) > 5 for step in auditions)


def test_a_take_is_embedded_where_it_is_made_just_as_it_would_be_from_the_store(job, submitted, monkeypatch):
    def embed_every_sample(judge, clips):
        return [
            each + np.float32(np.abs(clip.samples).sum() % 1e-3)
            for each, clip in zip(embed(judge, clips), clips, strict=True)
        ]

    embed = StandInJudge.embed
    monkeypatch.setattr(StandInJudge, "embed", embed_every_sample)
    job.run(*ROLLING)
    windows = sum(len(batch.items) for batch in submitted if batch.stage is Stage.EMBED)
    assert windows <= 5 + 6

    monkeypatch.setattr(
        Worker, "_embed_and_post", lambda *given, plain=Worker._embed_and_post: plain(*given[:2], None)
    )
    job.run(*ROLLING, "--out", "stored")
    assert sum(len(batch.items) for batch in submitted if batch.stage is Stage.EMBED) >= 2 * windows + 30
    assert job.files() == job.files(out="stored")


def test_takes_are_checked_and_encoded_off_the_devices_thread(job, stand_ins, monkeypatch):
    device, others = set(), set()
    stand_ins.perform = lambda request: device.add(threading.get_ident()) or as_asked(request)
    monkeypatch.setattr(
        worker,
        "postprocess",
        lambda *given: others.add(threading.get_ident()) or synthesis.postprocess(*given),
    )
    job.run(*ROLLING)
    assert len(device) == 1 and others and not device & others


@pytest.mark.parametrize("engine", ["[engines.rolling]\nbatch = 8", "[engines.stand-in]\nbatch = 1"])
@pytest.mark.slow
def test_the_recognisers_batches_fill_behind_any_engine(job, submitted, engine):
    job.add_recogniser("reader", batch=8)
    job.write_lines(*MANY_LINES)
    job.configure(f"audition = 0\ntakes = 5\n{engine}\nneeds_transcript = true")
    job.run("--engine", engine.split("]")[0].split(".")[1])
    slices, *takes = (len(batch.items) for batch in submitted if batch.stage is Stage.TRANSCRIBE)
    assert slices == 5
    assert takes[:3] == [8] * 3


@pytest.mark.slow
def test_a_line_that_kills_the_worker_is_found_among_its_neighbours(job, stand_ins):
    job.write_lines(*MANY_LINES[:4], LINES[0])
    job.run(*ROLLING, "--takes", 4, "--out", "healthy")
    stand_ins.perform = lambda request: (device_fault if request.spoken == LINES[0] else as_asked)(request)

    job.run(*ROLLING, "--takes", 4)

    assert {take["line"] for take in job.table("takes") if take["flags"]} == {"5"}
    assert job.files("en/*") == job.files("en/en_00[1-4]*", out="healthy")


def test_a_request_that_the_engine_cannot_begin_costs_no_worker(job, stand_ins):
    stand_ins.perform = lambda request: (
        ValueError("odd") if request.spoken == MANY_LINES[3] else as_asked(request)
    )
    outcome = job.run(*ROLLING)
    assert (outcome.json["files"], stand_ins.loads.count("rolling")) == (5, 1)
    assert "rolling failed on a take: ValueError: odd" in outcome.err


def test_a_speaker_judge_that_fails_on_takes_loses_none_and_is_named(job, stand_ins, monkeypatch):
    embed = StandInJudge.embed
    with monkeypatch.context() as patch:
        patch.setattr(
            StandInJudge, "embed", lambda judge, clips: embed(judge, clips) if clips[0].seconds > 8 else 1 / 0
        )
        assert "ear keeps failing (ZeroDivisionError" in job.run(*ROLLING).err.splitlines()[-1]
    assert job.run(*ROLLING).json["takes_reused"] > 0


def test_slots_follow_the_free_memory_and_the_size_of_the_job(job, stand_ins, monkeypatch):
    job.write_lines(*MANY_LINES[:9])
    job.configure("audition = 0\n[engines.rolling]\nbatch = 512")
    job.run(*ROLLING)
    job.write_lines(LINES[0])
    job.run(*ROLLING, "--out", "small")
    large, small = stand_ins.budgets
    assert (large.slots, small.slots) == (128, 16)
    assert large.speech_s > 5 * small.speech_s > 0

    stand_ins.forget()
    monkeypatch.setattr(
        loaded, "free_bytes", lambda device: CPU_WORKING_BYTES + 3 * RollingStandIn.SLOT_BYTES
    )
    job.run(*ROLLING, "--out", "tight")
    assert max(map(len, stand_ins.steps)) == 3


@pytest.mark.parametrize(("fitting", "batch", "is_told"), [(7, 32, True), (8, 32, False), (4, 4, False)])
def test_an_engine_that_has_memory_for_under_eight_takes_says_so_once(
    project, monkeypatch, fitting, batch, is_told
):
    free_bytes = CPU_WORKING_BYTES + fitting * RollingStandIn.SLOT_BYTES
    monkeypatch.setattr(loaded, "free_bytes", lambda device: free_bytes)
    project.configure(f"takes = 3\n[engines.rolling]\nbatch = {batch}")
    said = project.run(*ROLLING).err
    assert (
        said.count(f"rolling makes only {fitting} takes at a time on cpu") == said.count("--asr") == is_told
    )


def test_slots_are_halved_until_memory_suffices_and_no_file_changes(job, stand_ins, monkeypatch):
    def frame_of_few(engine, live):
        if live > 5:
            raise RuntimeError("CUDA out of memory.")

    job.run(*ROLLING, "--out", "roomy")
    stand_ins.forget()
    monkeypatch.setattr(RollingStandIn, "frame", frame_of_few)

    outcome = job.run(*ROLLING)

    assert [budget.slots for budget in stand_ins.budgets] == [16, 8, 4]
    assert (outcome.err.count("Memory ran out"), "died" in outcome.err, "turns" in outcome.err) == (
        1,
        False,
        False,
    )
    assert job.files() == job.files(out="roomy")


def test_memory_that_never_suffices_ends_the_run_with_the_way_out(job, monkeypatch):
    monkeypatch.setattr(RollingStandIn, "frame", lambda *_: bytearray(1 << 60))
    outcome = job.run(*ROLLING)
    assert (outcome.status, "free some, or change --device" in outcome.err.splitlines()[-1]) == (1, True)


def test_a_models_warning_is_reported_once_and_its_time_is_recorded(job, monkeypatch):
    reserve = RollingStandIn.reserve
    monkeypatch.setattr(RollingStandIn, "reserve", lambda *given: given[2]("No graph.") or reserve(*given))
    assert job.run(*ROLLING, "--device", "cpu", "--device", "cpu").err.count("No graph.") == 1
    seconds = json.loads((job.out / "run.json").read_bytes())["seconds"]
    assert {"speak", "compare", "hear", "load"} <= seconds.keys() and seconds["speak"] > 0


def test_scattered_lines_that_fail_at_once_are_not_taken_for_a_broken_engine(job, stand_ins):
    lines = [f"This is line {first}{second}." for first in "abcd" for second in "abcdefghij"]
    job.write_lines(*lines)
    job.configure("audition = 0\ntakes = 2\nextra_takes = 0\n[engines.rolling]\nbatch = 128")
    stand_ins.perform = lambda request: (
        ValueError("odd") if request.spoken in lines[::4] else as_asked(request)
    )
    assert job.run(*ROLLING).json["files"] == 30

    stand_ins.perform = lambda request: ValueError("odd")
    assert "fails on every take (ValueError: odd)" in job.run(*ROLLING, "--seed", 1).err


def test_the_wait_for_an_engines_queued_frames_is_not_charged_to_a_judge(job, stand_ins, monkeypatch):
    waits = []
    monkeypatch.setattr(worker, "finish_queued_work", waits.append)
    monkeypatch.setattr(worker, "time", type("Clock", (), {"monotonic": lambda: len(waits)}))
    job.run(*ROLLING)
    seconds = json.loads((job.out / "run.json").read_bytes())["seconds"]
    assert (seconds["speak"], seconds["compare"]) == (len(waits), 0) and waits


@pytest.mark.slow
def test_swapping_models_gives_the_caches_their_size_back(job, stand_ins, monkeypatch):
    def load_if_alone(self, wanted, memory):
        if len(wanted) > 1:
            raise CacheTooLargeError("It does not fit.")
        return load(self, wanted, memory)

    load = Worker.load
    monkeypatch.setattr(Worker, "load", load_if_alone)
    assert "take turns" in job.run(*ROLLING).err
    assert stand_ins.budgets[0].slots == 16


def test_on_a_card_a_judges_few_clips_do_not_wait_for_a_batch_engine_to_run_dry(job, submitted, monkeypatch):
    monkeypatch.setattr("besttake.workers.placement.check_device", lambda device: None)
    monkeypatch.setattr("besttake.workers.dispatcher.LONGEST_WAIT_S", 0)
    job.add_recogniser("reader", batch=64)
    job.write_lines(*MANY_LINES)
    job.configure("audition = 0\ntakes = 4")
    job.run("--device", "cuda")
    stages = [batch.stage for batch in submitted if batch.stage is not Stage.EMBED]
    assert stages.index(Stage.TRANSCRIBE) < stages.count(Stage.SYNTHESISE) / 2
