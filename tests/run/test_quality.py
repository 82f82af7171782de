"""The quality judge's part in a run."""

import json
import math
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

CRITIC = ("--quality", "critic")


def column(rows, name):
    return [float(row[name]) for row in rows]


def test_quality_is_a_fifth_of_the_score_and_is_reported_everywhere(project):
    *streamed, _ = project.run(*CRITIC, "--stream").objects
    lines, (voice,) = project.table("lines"), project.table("voices")

    for row in lines:
        for prefix in ("", "first_"):
            cer, similarity, mos = (float(row[prefix + name]) for name in ("cer", "similarity", "quality"))
            expected = 0.8 * (0.5 * (1 - cer) + 0.5 * similarity) + 0.2 * (mos - 1) / 4
            assert float(row[f"{prefix}score"]) == pytest.approx(expected, abs=1e-5)
    for name in ("quality", "first_quality"):
        assert [each[name] for each in streamed] == pytest.approx(column(lines, name), abs=1e-3)
        assert float(voice[name]) == pytest.approx(fmean(column(lines, name)), abs=1e-5)
    kept = [row for row in project.table("takes") if row["kept"] == "1"]
    assert column(kept, "quality") == column(lines, "quality")
    assert f'"quality":{lines[0]["quality"]}' in Path("out/report.html").read_text(encoding="utf-8")
    assert json.loads(Path("out/run.json").read_bytes())["models"]["en"]["quality"]["name"] == "critic"
    change = f"{float(voice['first_quality']):.2f}→{float(voice['quality']):.2f}"
    assert change in project.cli("run", "job.toml", *CRITIC).out


def test_at_weight_0_it_is_only_reported_and_at_weight_1_it_alone_decides(project):
    project.run()
    unrated, wavs = project.table("lines"), project.files("en/*")
    assert {row["quality"] for row in unrated} == {""}

    project.run(*CRITIC, "--quality-weight", 0)
    rated = project.table("lines")
    assert all(row["quality"] for row in rated) and project.files("en/*") == wavs
    assert [row | {"quality": "", "first_quality": ""} for row in rated] == unrated

    project.run(*CRITIC, "--quality-weight", 1)
    takes = project.table("takes")
    best = [max(column([row for row in takes if row["line"] == line], "quality")) for line in "123"]
    assert column(project.table("lines"), "quality") == best != column(rated, "quality")


def test_a_line_of_several_chunks_has_the_mean_of_their_qualities_by_length(project, stand_ins):
    stand_ins.traits["critic"] = {"opinion": lambda clip: 5 if clip.seconds > 1.5 else 1}
    project.configure("max_chars = 40\ntakes = 1")
    project.write_lines("Nobody had thought to bring a coat. It was cold.")
    project.run(*CRITIC)
    assert column(project.table("takes"), "quality") == [5, 1]
    assert 3.5 < float(project.table("lines")[0]["quality"]) < 4.5


def test_a_stored_verdict_is_reused(project, stand_ins):
    project.run(*CRITIC, "--takes", 1)
    stand_ins.forget()
    assert project.run(*CRITIC, "--takes", 1, "--replace").status == 0 and stand_ins.loads == []


def test_a_judge_that_overshoots_the_scale_is_held_to_it(project, stand_ins):
    stand_ins.traits["critic"] = {"opinion": lambda clip: np.float32(5.3)}
    project.run(*CRITIC, "--takes", 1)
    assert set(column(project.table("takes"), "quality")) == {5}


@pytest.mark.parametrize("opinion", [math.nan, "good", None, [4.0, 3.0]])
def test_a_judge_that_gives_no_number_stops_the_run(project, stand_ins, opinion):
    stand_ins.traits["critic"] = {"opinion": lambda clip: opinion}
    assert "critic should give a number from 1 to 5 for each clip" in project.run(*CRITIC).err


def test_a_bad_choice_is_refused_before_any_work(project):
    project.run("--quality", "ear").assert_refused(
        "No quality judge 'ear'", "distill-mos, dnsmos, critic, timed-distill-mos, or none"
    )
    project.run("--quality-weight", 2).assert_refused("quality")
    project.configure("commercial = true\ncleared = ['first', 'ear', 'reader']")
    project.run(*CRITIC).assert_refused("--commercial bars critic", "--quality")
    assert "distillmos (MIT)" in project.run("--quality", "distill-mos", "--dry-run").err


def test_say_remembers_the_qualities_of_its_audition(project, stand_ins, auditions):
    project.say("Go home.", "--out", "a.wav", *CRITIC)
    stand_ins.forget()
    project.say("Stay here.", "--out", "b.wav", *CRITIC)
    assert [request.spoken for request in stand_ins.requests] == ["Stay here."] * stand_ins.rated
