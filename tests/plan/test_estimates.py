"""What a job is planned and estimated to cost, and what `prune` gives back."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from besttake.audio.encode import from_bytes
from besttake.judges.registry import speaker_spec
from besttake.metrics.score import mean_cosine
from besttake.voices.crops import draw_crops
from besttake.voices.recordings import load_voice
from tests.conftest import LINES
from tests.support.stand_ins import StandInJudge, as_asked, press_ctrl_c, tone_saying, write_voice


def stored(project):
    return list(project.out.glob("store/takes/*/*"))


def test_the_default_plans_a_sixth_of_the_exhaustive_takes(project):
    project.write_lines(*(f"This is line {number}." for number in range(99)))
    write_voice(Path("voices/ann.wav"), seconds=300)
    default, exhaustive = (project.run("--dry-run", *flags).json for flags in ((), ("--exhaustive",)))
    assert 6 * default["takes_planned"] <= exhaustive["takes_planned"]


@pytest.mark.slow
def test_an_hour_of_voice_costs_the_models_what_six_minutes_do(project, stand_ins, monkeypatch):
    embedded, embed, costs = [], StandInJudge.embed, []
    monkeypatch.setattr(StandInJudge, "embed", lambda *given: embedded.extend(given[1]) or embed(*given))
    for seconds in (360, 3600):
        write_voice(Path("voices/ann.wav"), seconds, pitch=200 + seconds / 100)
        takes = project.run("--out", seconds).json["takes_made"]
        costs.append((takes, sum(clip.seconds > 5 for clip in embedded)))
        embedded.clear()
    assert costs[0] == costs[1] == (60 + 3 * 8, 64 + 6)


def test_a_single_line_has_no_audition(project, stand_ins):
    project.write_lines(LINES[0])
    assert project.run("--dry-run").json["takes_planned"] == project.run().json["takes_made"] == 8


def test_the_estimate_of_disk_grows_with_the_takes_and_a_short_disk_is_reported(project, monkeypatch):
    few, many = (project.run("--dry-run", "--takes", takes).json["disk_bytes_estimated"] for takes in (8, 80))
    assert 4 * few < many < 10 * few
    monkeypatch.setattr(shutil, "disk_usage", lambda path: shutil._ntuple_diskusage(0, 0, 2 * few))
    assert "short" not in project.run("--dry-run").err
    assert "short" in project.run("--dry-run", "--takes", 80).err


def test_a_plugins_time_is_estimated_only_from_a_run_with_the_same_models_and_devices(
    project, stand_ins, monkeypatch
):
    def seconds(*flags):
        return project.run("--dry-run", *flags).json["seconds_estimated"]

    assert seconds() is None
    with monkeypatch.context() as patch:
        # A clock that moves by a minute with each take, and at no other time.
        patch.setattr(
            "besttake.run.progress.time",
            type("Clock", (), {"monotonic": lambda: 60 * len(stand_ins.requests)}),
        )
        made = project.run().json["takes_made"]
    project.run()

    assert seconds() == pytest.approx(60 * made, abs=1)
    assert seconds("--takes", 80) > 4 * seconds()
    assert seconds("--device", "cpu", "--device", "cpu") is seconds("--language", "fr") is None


def test_prune_leaves_the_winners_and_a_repeat_changes_nothing(project, stand_ins, cli):
    made = project.run().json["takes_made"]
    before, size = project.files() | project.files("run.json"), sum(f.stat().st_size for f in stored(project))
    foreseen = cli("prune", "out", "--dry-run", "--json").json

    assert cli("prune", "out", "--json").json == foreseen
    assert (len(stored(project)), foreseen["takes"]) == (3, made - 3)
    assert foreseen["bytes"] == size - sum(file.stat().st_size for file in stored(project))
    assert cli("prune", "out").out == "Freed 0.0 MB, the audio of 0 losing takes.\n"

    stand_ins.forget()
    assert project.run().json["takes_made"] == 0
    assert project.files() | project.files("run.json") == before
    shutil.rmtree("out/en")
    project.run()
    assert not stand_ins.loads
    assert project.files().items() < before.items()
    assert len(project.files("en/*")) == 3
    assert cli("pack", "out", "--team", "ours").status == 0


def test_prune_keeps_the_winners_of_lines_that_are_left_out_for_now(project, cli):
    project.run()
    project.write_lines(*LINES[:2])
    project.run()
    cli("prune", "out")
    project.write_lines(*LINES)
    assert project.run().json["takes_made"] == 0


def test_prune_costs_an_unfinished_run_nothing(project, stand_ins, cli):
    project.run("--out", "unbroken")
    count = itertools.count()
    stand_ins.perform = lambda request: (press_ctrl_c if next(count) == 30 else as_asked)(request)
    assert project.run().status == 130

    assert cli("prune", "out", "--json").json["takes"] > 0

    assert "made again" not in project.run().err
    assert project.files() == project.files(out="unbroken")


def test_a_pruned_take_that_comes_to_win_is_made_again_and_judged_as_it_now_is(project, stand_ins, cli):
    project.run()
    cli("prune", "out")
    # As on a GPU, the same request does not give the same samples.
    stand_ins.perform = lambda request: tone_saying(request.spoken, 1.5, pitch=300 + request.seed % 50)

    assert "made again" in project.run("--takes", 1).err

    judge, crops = speaker_spec("ear"), draw_crops(load_voice(Path("voices/ann.wav")), seed=0)
    targets = judge.embed([window.audio for window in crops.selection])
    for line in project.table("lines"):
        (embedding,) = judge.embed([from_bytes((project.out / line["file"]).read_bytes())])
        assert float(line["similarity"]) == pytest.approx(mean_cosine(embedding, targets), abs=1e-5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_prune_writes_nothing_and_so_works_on_a_full_disk(project):
    project.run()
    no_writing = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    command = f"{no_writing}; from besttake_cli.__main__ import main; main()"
    subprocess.run([sys.executable, "-B", "-c", command, "prune", "out"], check=True, capture_output=True)
    assert len(stored(project)) == 3


def test_prune_refuses_a_folder_that_is_no_runs(cli):
    Path("store/takes").mkdir(parents=True)
    cli("prune", ".").assert_refused("not the output folder")
