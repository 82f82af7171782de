"""Engines that compete for each line."""

import json
import random
from collections import Counter
from functools import partial

import pytest
import soundfile

from besttake.errors import NoRoomError
from besttake.text.duration import spoken_seconds
from besttake.workers import residency
from besttake.workers.worker import Worker
from tests.conftest import LINES
from tests.support.stand_ins import StandInEngine, pitch_of, tone_saying, write_voice

MANY_LINES = [f"This is line {first}{second}." for first in "abc" for second in "abcdefghij"]


def off_by(factor, request, words=None):
    pitch = factor * pitch_of(request.slice.audio) * random.Random(request.seed).uniform(0.97, 1.03)
    return tone_saying(words or request.spoken, spoken_seconds(request.spoken), pitch)


def best_near(pitch, request):
    return off_by(1 if 0.7 < pitch_of(request.slice.audio) / pitch < 1.4 else 1.3, request)


def takes_by_engine(project):
    return Counter(row["engine"] for row in project.table("takes"))


@pytest.mark.slow
def test_the_audition_learns_which_engine_suits_each_voice(project, tmp_path):
    write_voice(tmp_path / "voices/bob.wav", seconds=62, pitch=400)
    write_voice(tmp_path / "voices/ann.wav", seconds=62, pitch=200)
    low, high = (
        project.add_engine(name, perform=partial(best_near, hz)) for name, hz in (("low", 200), ("high", 400))
    )

    outcome = project.cli("run", "job.toml", *low, *high)

    assert {(row["voice"], row["engine"]) for row in project.table("lines")} == {
        ("ann", "low"),
        ("bob", "high"),
    }
    assert {(row["voice"], row["engine"]) for row in project.table("takes")} == {
        ("ann", "low"),
        ("bob", "high"),
    }
    assert project.table("engines") == [
        {"language": "en", "engine": name, "takes": "24", "wins": "3", "share": "0.5"}
        for name in ("low", "high")
    ]
    assert "Share of the en files: low 50%, high 50%." in outcome.out


@pytest.mark.parametrize(("weight", "winner"), [(0.5, "clear"), (0, "mumbler")])
@pytest.mark.slow
def test_an_engine_that_sounds_alike_but_mumbles_gets_the_takes_only_if_words_do_not_count(
    project, weight, winner
):
    mumbler = project.add_engine("mumbler", perform=partial(off_by, 1, words="hmm ah"))
    clear = project.add_engine("clear", perform=partial(off_by, 1.15))
    project.run(*mumbler, *clear, "--weight", weight, "--takes", 4)
    assert takes_by_engine(project) == {winner: 12}


def test_an_engine_whose_takes_all_break_is_soon_left_alone(project):
    engines = (*project.add_engine("endless", perform=lambda request: None), "--engine", "stand-in")
    project.run(*engines, "--takes", 4)
    assert takes_by_engine(project) == {"stand-in": 12}

    project.write_lines(LINES[0])
    project.run(*engines, "--takes", 7, "--replace")
    assert {row["flags"] for row in project.table("takes") if row["engine"] == "endless"} == {"too_long"}
    assert takes_by_engine(project)["stand-in"] == 5


def test_an_engine_that_raises_on_every_take_stops_the_run_only_if_all_do(project):
    broken, also = (project.add_engine(name, perform=lambda request: 1 / 0) for name in ("broken", "also"))
    project.write_lines(*MANY_LINES)
    project.configure("audition = 0")
    outcome = project.run(*broken, "--engine", "stand-in", "--takes", 2)
    assert (outcome.status, outcome.json["files"], outcome.json["flagged"]) == (0, 30, 0)
    assert "broken failed on a take: ZeroDivisionError" in outcome.err
    assert "fails on every take" in project.run(*broken, *also, "--takes", 2).err


def test_engines_that_would_never_be_tried_are_named(project):
    engines = [flag for name in "abc" for flag in project.add_engine(name)]
    assert "not be tried" not in project.run(*engines, "--takes", 1, "--dry-run").err
    project.write_lines(LINES[0])
    assert "b, c will not be tried" in project.run(*engines, "--takes", 1, "--dry-run").err


def test_with_no_audition_each_engine_first_speaks_from_the_same_best_slice(project):
    project.configure("audition = 0\ntakes = 3")
    project.run(*(flag for name in "abc" for flag in project.add_engine(name)))
    assert takes_by_engine(project) == dict.fromkeys("abc", 3)
    assert len({row["slice_start_s"] for row in project.table("takes")}) == 1


def test_an_exhaustive_search_plans_and_makes_every_slice_with_every_engine(project):
    flags = (*project.add_engine("other"), "--engine", "stand-in", "--engine", "stand-in", "--exhaustive")
    assert (
        project.run(*flags, "--dry-run").json["takes_planned"] == project.run(*flags).json["takes_made"] == 30
    )
    assert project.run(*flags).json["takes_made"] == 0


def test_two_checkpoints_of_one_engine_are_told_apart(project):
    project.run("--engine", "stand-in:old", "--engine", "stand-in:new", "--exhaustive")
    assert takes_by_engine(project) == {"stand-in:old": 15, "stand-in:new": 15}


def test_a_line_goes_to_the_engine_that_can_say_all_of_it(project):
    project.write_lines("The café is shut.", "The bus is late.")
    plain = project.add_engine("plain", lacks="é", perform=partial(off_by, 1))
    outcome = project.run(*plain, *project.add_engine("worse", perform=partial(off_by, 1.2)))
    assert [row["engine"] for row in project.table("lines")] == ["worse", "plain"]
    assert outcome.json["flagged"] == 0


@pytest.mark.parametrize(("setting", "rate"), [("", 48_000), ("rate = 22050", 22_050)])
@pytest.mark.slow
def test_takes_of_different_rates_are_written_at_one(project, setting, rate):
    project.configure(f"weight = 0\n{setting}")
    project.write_lines("The café is shut.", "The bus is late.")
    fine = project.add_engine(
        "fine", rate=48_000, perform=lambda request: off_by(1.2, request).at_rate(48_000)
    )
    project.run(*fine, *project.add_engine("coarse", lacks="é", perform=partial(off_by, 1)))

    lines = project.table("lines")
    assert [row["engine"] for row in lines] == ["fine", "coarse"]
    for row in lines:
        wav = soundfile.info(project.out / row["file"])
        assert (wav.samplerate, wav.duration) == (rate, pytest.approx(float(row["seconds"]), abs=1e-4))
    assert json.loads((project.out / "run.json").read_bytes())["rate"] == rate


@pytest.fixture
def loaded_at_once(monkeypatch):
    """The names that a worker held after each load."""
    seen, load = [], Worker.load

    def watched(worker, *given):
        capacities = load(worker, *given)
        seen.append({each.spec.name for each in worker._models.values()})
        return capacities

    monkeypatch.setattr(Worker, "load", watched)
    return seen


@pytest.mark.slow
def test_engines_that_do_not_fit_together_are_swapped_seldom_and_change_no_file(
    project, stand_ins, monkeypatch, loaded_at_once
):
    project.write_lines(*MANY_LINES)
    engines = (*project.add_engine("other"), "--engine", "stand-in")
    assert "take turns" not in project.run(*engines, "--out", "roomy").err
    assert Counter(stand_ins.loads) == dict.fromkeys(["ear", "reader", "other", "stand-in"], 1)

    stand_ins.forget()
    loaded_at_once.clear()
    monkeypatch.setattr(residency, "SMALL_MODEL_BYTES", 0)
    monkeypatch.setattr(
        Worker, "free_bytes", lambda worker: residency.CPU_WORKING_BYTES + 3 * residency.OVERHEAD_BYTES
    )
    outcome = project.run(*engines)

    assert "take turns" in outcome.err
    assert not any({"other", "stand-in"} <= names for names in loaded_at_once)
    assert stand_ins.loads.count("ear") == stand_ins.loads.count("reader") == 1
    assert len(stand_ins.loads) < 16 < len(stand_ins.batches) / 4
    assert project.files() == project.files(out="roomy")


@pytest.mark.slow
def test_running_out_of_memory_in_spite_of_the_plan_swaps_the_models(project, monkeypatch):
    def load_if_alone(worker, wanted, memory):
        assert worker not in spoilt
        if len(wanted) > 1 and any(isinstance(each.spec, StandInEngine) for each in wanted.values()):
            spoilt.append(worker)
            raise NoRoomError("It does not fit.")
        return load(worker, wanted, memory)

    project.run("--out", "roomy")
    load, spoilt = Worker.load, []
    monkeypatch.setattr(Worker, "load", load_if_alone)
    outcome = project.run()
    assert (outcome.status, "take turns" in outcome.err, "died" in outcome.err) == (0, True, False)
    assert project.files() == project.files(out="roomy")


@pytest.mark.slow
def test_the_last_languages_engine_is_put_away(project, loaded_at_once):
    project.add_engine("other")
    (project.out.parent / "two.toml").write_text(
        'voices = "voices"\nspeaker = "ear"\nasr = "reader"\npreset = "cpu"\n'
        '[languages.en]\ntext = "lines.txt"\nengine = "stand-in"\n'
        '[languages.de]\ntext = "lines.txt"\nengine = ["other"]\n'
    )
    assert "take turns" not in project.cli("run", "two.toml").err
    assert loaded_at_once[-1] == {"ear", "reader", "other"}
