"""The `speed` setting, from the flag to the audio."""

from pathlib import Path

import pytest
import soundfile

from besttake.job import load_job
from besttake.plan.models import ModelChooser

PACED = ("--engine", "paced")


@pytest.fixture(autouse=True)
def _paced(project, install_plugin):
    install_plugin("paced", engines={"paced": "tests.support.stand_ins:PacedEngine"})
    project.configure("takes = 1\naudition = 0")


def speech_s(project):
    """Of the longest line, less the silence at its ends."""
    return float(project.table("lines")[-1]["seconds"]) - 0.24


@pytest.mark.parametrize("speed", [0.3, 2.5])
def test_a_new_speed_remakes_the_takes_unasked_and_their_length_is_not_held_against_them(project, speed):
    project.run(*PACED)
    usual_s = speech_s(project)

    outcome = project.run(*PACED, "--speed", speed).json

    assert (outcome["takes_made"], outcome["flagged"]) == (3, 0)
    assert speech_s(project) == pytest.approx(usual_s / speed, rel=0.15)
    assert project.cli("retake", "out", "--line", 3, "--takes", 1, "--json").json["takes_made"] == 1
    assert speech_s(project) == pytest.approx(usual_s / speed, rel=0.15)
    assert project.run(*PACED, "--speed", 1).status == 0
    assert speech_s(project) == usual_s


@pytest.mark.parametrize("engine", ["kokoro", "f5"])
def test_it_scales_an_engines_own_speed_and_at_1_leaves_its_keys_as_they_are(engine):
    def settings(own, **flags):
        job = load_job(None, {"engine": engine, "preset": "cpu", "engines": {engine: own}, **flags})
        return ModelChooser(job).choose("en").engines[engine].settings([])

    assert settings({}, speed=1) == settings({}) != settings({}, speed=1.1) == settings({"speed": 1.1})
    assert settings({"speed": 0.8}, speed=1.5) == settings({"speed": 1.2})


def test_an_engine_that_cannot_is_refused_or_sits_out_if_another_can(project, stand_ins):
    project.run("--speed", 1.2).assert_refused("stand-in cannot change its speed", "f5, kokoro")
    project.run(*PACED, "--speed", 3.5).assert_refused("paced: speed = 3.5", "less than or equal to 3")
    project.run(*PACED, "--speed", 0).assert_refused("speed = 0")
    assert not stand_ins.loads

    outcome = project.run("--engine", "stand-in", *PACED, "--speed", 1.2)

    assert "stand-in cannot change its speed. The run goes on without it." in outcome.err
    assert {row["engine"] for row in project.table("takes")} == {"paced"}


def test_say_speaks_at_it(project, auditions):
    for speed in (1, 2):
        project.say("Nobody had thought to bring a coat.", "--out", f"{speed}.wav", *PACED, "--speed", speed)
    assert soundfile.info("2.wav").duration < 0.7 * soundfile.info("1.wav").duration


def test_the_estimates_allow_for_it(project):
    Path("mill.md").write_text("# The Mill\n\n" + "Nobody had thought to bring a coat to the old mill. " * 20)

    def estimates(speed):
        book = project.book("mill.md", *PACED, "--speed", speed, "--dry-run", "--json")
        run = project.run(*PACED, "--speed", speed, "--dry-run")
        return book.json["seconds_estimated"], run.json["disk_bytes_estimated"]

    for usual, slow in zip(estimates(1), estimates(0.5), strict=True):
        assert 1.5 * usual < slow < 2 * usual
