"""An engine that learns each voice first, and the variants that the audition chooses among."""

import shutil
from pathlib import Path

import pytest

import besttake
from besttake.run import learning
from besttake.run.events import Progressed
from besttake.search.sentences import SENTENCES
from tests.conftest import LINES
from tests.support.stand_ins import StandInEngine, as_asked, tone_saying, write_voice

LEARNER = "--engine", "learner"


@pytest.fixture
def learnt(project, tmp_path, monkeypatch):
    """The requests to learn a voice that the engine `learner` has had."""
    requests = []

    def learn(engine, request, on_progress):
        requests.append(request)
        on_progress(0.5)
        return f"{request.name}\n".encode()

    monkeypatch.setattr(learning, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(StandInEngine, "learn", learn, raising=False)
    monkeypatch.setattr(StandInEngine, "learning_settings", {"steps": 1})
    project.add_engine("learner")
    return requests


def test_a_voice_is_learnt_once_for_all_workers_languages_and_jobs(project, stand_ins, learnt):
    write_voice(Path("voices/bob.wav"), pitch=120)
    Path("de.txt").write_text("Das ist eine Zeile.\n")
    assert project.run(*LEARNER, "--device", "cpu", "--device", "cpu").status == 0
    project.run(
        *LEARNER, "--text", "de.txt", "--language", "de", "--out", "de", *project.add_recogniser("other")
    )
    assert sorted(request.name for request in learnt) == ["ann", "bob"]
    assert all(clip.transcript and clip.audio.seconds > 5 for request in learnt for clip in request.clips)
    by_voice = {(request.learnt.data, request.slice.key) for request in stand_ins.requests}
    assert {data for data, _ in by_voice} == {b"ann\n", b"bob\n"}
    assert len(by_voice) == len({key for _, key in by_voice})


def test_the_store_keeps_it_when_the_users_cache_is_gone(project, learnt):
    project.run(*LEARNER, "--takes", 1)
    shutil.rmtree("cache")
    assert project.run(*LEARNER, "--takes", 2).json["takes_made"] > 0
    assert len(learnt) == 1


def test_a_damaged_cache_is_not_used(project, stand_ins, learnt):
    project.run(*LEARNER, "--takes", 1)
    (file,) = Path("cache/voices").iterdir()
    file.write_bytes(file.read_bytes()[:-2])
    project.run(*LEARNER, "--takes", 1, "--out", "again")
    assert (len(learnt), {request.learnt.data for request in stand_ins.requests}) == (2, {b"ann\n"})


def test_other_settings_are_learnt_again_and_remake_the_takes(project, learnt, monkeypatch):
    made = project.run(*LEARNER, "--takes", 1).json["takes_made"]
    monkeypatch.setattr(StandInEngine, "learning_settings", {"steps": 2})
    assert (project.run(*LEARNER, "--takes", 1, "--replace").json["takes_made"], len(learnt)) == (made, 2)


@pytest.mark.slow
def test_an_hour_of_voice_gives_a_minute_to_learn_from(project, learnt):
    write_voice(Path("voices/ann.wav"), seconds=3_600)
    project.configure("audition = 0")
    project.run(*LEARNER, "--takes", 1)
    assert 50 <= sum(clip.audio.seconds for clip in learnt[0].clips) <= 90


def test_its_progress_is_reported(project, learnt):
    events = []
    besttake.render("job.toml", engine="learner", takes=1, on_event=events.append)
    shares = [(each.activity, each.share) for each in events if isinstance(each, Progressed) and each.share]
    assert shares == [("learning the voice ann", 0.5)]


def test_an_engine_that_cannot_learn_stops_the_run_and_says_so(project, learnt, monkeypatch):
    monkeypatch.setattr(StandInEngine, "learn", lambda *_: 1 / 0)
    outcome = project.run(*LEARNER)
    assert outcome.status == 1
    assert "learner keeps failing (ZeroDivisionError" in outcome.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("bad", "chosen"),
    [({}, "usual"), ({"usual": "unlike"}, "second"), ({"usual": "unlike", "second": "unclear"}, "third")],
)
def test_lines_get_the_default_variant_unless_another_scores_clearly_better(
    project, stand_ins, monkeypatch, bad, chosen
):
    def perform(request):
        fault, drift = (
            bad.get(request.variant),
            {"usual": 1.02, "second": 1.0, "third": 1.03}[request.variant],
        )
        words = "mumble" if fault == "unclear" else request.spoken
        return tone_saying(
            words, as_asked(request).seconds - 0.6, 200 * drift * (1.5 if fault == "unlike" else 1)
        )

    monkeypatch.setattr(StandInEngine, "variants", ("usual", "second", "third"))
    stand_ins.perform = perform
    planned = project.run("--dry-run", "--takes", 2).json["takes_planned"]
    outcome = project.run("--takes", 2)
    assert {request.variant for request in stand_ins.requests if request.spoken in LINES} == {chosen}
    assert len({each.variant for each in stand_ins.requests if each.spoken == SENTENCES["en"][0]}) == 3
    assert (f"its variant {chosen!r}" in outcome.err) == (chosen != "usual")
    assert outcome.json["takes_made"] <= planned
    assert project.run("--takes", 2).json["takes_made"] == 0
