"""Perth's real weights, on the stand-in engine's takes of real-sounding speech."""

import shutil
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import soundfile

from besttake.audio.sound import Audio
from besttake.models import watermark
from besttake.models.weights import load
from besttake.text.duration import spoken_seconds
from tests.conftest import LINES
from tests.support.stand_ins import StandInJudge

pytestmark = pytest.mark.skipif(not find_spec("perth"), reason="needs the watermark extra")
CHECK = "--text", "lines.txt", "--voices", "voices", "--language", "en", "--watermark"


def fingerprint(audio):
    """As a transcript, it tells one clip from another, however slightly they differ."""
    return f"level {np.abs(audio.samples).sum(dtype=float):.3f}"


@pytest.fixture
def speaking(project, stand_ins, demo_voice, monkeypatch):
    def perform(request):
        start = request.seed % 3_000
        speech = demo_voice.window(
            start, start + 40 + round(100 * spoken_seconds(request.spoken))
        ).audio.at_rate(24_000)
        return replace(speech, samples=np.pad(speech.samples, 4_000))

    monkeypatch.setattr(StandInJudge, "transcribe", lambda judge, clips, language: [*map(fingerprint, clips)])
    project.configure("audition = 0\nextra_takes = 0\ntakes = 2")
    return project.add_engine("speech", rate=24_000, perform=perform)


@pytest.mark.slow
def test_the_watermark_is_found_only_where_it_was_put_and_the_figures_are_of_that_audio(
    project, stand_ins, speaking
):
    project.run(*speaking)
    plain = project.table("lines")
    assert [each["kind"] for each in project.cli("verify", "out", *CHECK, "--json").objects] == [
        "unmarked"
    ] * 3

    assert project.run(*speaking, "--watermark").json["takes_made"] == 0

    assert project.cli("verify", "out", *CHECK).status == 0
    for before, row in zip(plain, project.table("lines"), strict=True):
        written = Audio(*soundfile.read(project.out / row["file"], dtype="float32"))
        assert before["heard"] != row["heard"] == fingerprint(written)
        assert before["seconds"] == row["seconds"]
    marked = project.files()
    project.cli("prune", "out")
    stand_ins.forget()
    project.run(*speaking, "--watermark")
    assert (project.files(), stand_ins.loads) == (marked, [])
    shutil.rmtree("out/store/takes")
    project.run(*speaking, "--watermark")
    assert project.files() == marked


@pytest.mark.slow
def test_the_watermark_outlasts_a_books_mastering_and_encoders(project, speaking):
    Path("mill.txt").write_text(" ".join(LINES))
    project.book("mill.txt", *speaking)
    assert [each["kind"] for each in project.cli("verify", "out", "--watermark", "--json").objects] == [
        "unmarked"
    ] * 2
    project.book("mill.txt", *speaking, "--watermark")
    outcome = project.cli("verify", "out", "--watermark")
    assert outcome.status == 0 and "2 files checked" in outcome.err
    assert project.cli("verify", "out/mill.m4b", "--watermark").status == 0


def test_marking_keeps_the_length_and_what_is_above_16_khz(demo_voice):
    speech = demo_voice.window(0, 300).audio.at_rate(48_000).samples
    whistle = 0.01 * np.sin(2 * np.pi * 20_000 * np.arange(len(speech)) / 48_000)
    watermarker = load(watermark.watermark_model().spec)

    marked = watermarker.apply(Audio((speech + whistle).astype(np.float32), 48_000))

    assert marked.samples @ whistle / (whistle @ whistle) == pytest.approx(1, abs=0.01)
    assert watermarker.strength(marked) > 0.5 > watermarker.strength(Audio(speech, 48_000))


def test_without_the_extra_the_job_is_refused_at_once(project, monkeypatch):
    monkeypatch.setattr(watermark, "find_spec", lambda name: None)
    project.run("--watermark").assert_refused("besttake[watermark]")
