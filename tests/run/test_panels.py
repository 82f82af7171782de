"""Several speaker judges that choose together, and judges that only audit."""

import json
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

from besttake.metrics.speaker_scales import SpeakerScale, combine
from besttake.results.audit import NOT_AUDITED
from tests.conftest import LINES
from tests.support.stand_ins import pitch_of

MANY = [f"The bus is {word} today." for word in "late early full slow warm cold red new old gone".split()]


def angle(steepness, bias=1.0):
    """With a bias, it takes a take of that many times the voice's pitch for the voice."""
    return lambda clip: steepness * np.log(pitch_of(clip) / (bias if clip.seconds < 4 else 1))


def winners(project, *flags, out):
    project.out = Path(out)
    assert project.run("--out", out, *flags).status == 0
    return [row["seed"] for row in project.table("takes") if row["kept"] == "1"]


def test_each_judge_counts_alike_whatever_its_scale():
    narrow, wide = SpeakerScale(0.6, 0.9), SpeakerScale(0.1, 0.7)
    assert combine([0.77], [narrow]) == pytest.approx(0.77)
    assert combine([0.9, 0.1], [narrow, wide]) == pytest.approx(combine([0.6, 0.7], [narrow, wide]))
    assert combine([0.9, 0.7], [narrow, wide]) == pytest.approx(0.8)
    assert np.isfinite(combine([1, 0.5], [SpeakerScale(1, 1), wide]))


@pytest.mark.slow
def test_a_judge_with_a_narrow_range_has_as_much_say_as_one_with_a_wide_range(project):
    project.write_lines(*MANY)
    high = "--speaker", project.add_judge("high", "Ear", angle=angle(0.3, 1.12))
    low = "--speaker", project.add_judge("low", "Ear", angle=angle(2, 1 / 1.12))
    fair = "--speaker", project.add_judge("fair", "Ear", angle=angle(2))
    panels = {"both": high + low, "swapped": low + high, "low": low, "fair": fair}
    kept = {name: winners(project, "--exhaustive", *flags, out=name) for name, flags in panels.items()}
    assert kept["both"] == kept["swapped"]
    agree = {name: fmean(np.equal(kept["both"], kept[name])) for name in ("fair", "low")}
    assert agree["fair"] >= 0.8 > agree["low"]


def test_each_of_a_panel_has_its_own_figures_and_one_judge_alone_has_no_table(project):
    second = project.add_judge("second", "Ear", angle=angle(1))
    alone = winners(project, "--exhaustive", out="alone"), project.table("lines")
    assert not Path("alone/metrics/judges.csv").exists()
    assert winners(project, "--exhaustive", "--speaker", "ear", "--speaker", "ear", out="twice") == alone[0]
    assert project.table("lines") == alone[1]

    winners(project, "--exhaustive", "--speaker", "ear", "--speaker", second, out="panel")
    rows = project.table("judges")
    assert [(row["judge"], row["role"]) for row in rows] == [("ear", "choose"), ("second", "choose")] * 3
    assert [row["first"] for row in rows[::2]] == [row["first_similarity_heldout"] for row in alone[1]]
    models = json.loads(Path("panel/run.json").read_bytes())["models"]["en"]
    assert (models["speaker"]["name"], models["other_speakers"][0]["name"]) == ("ear", "second")
    assert project.cli("retake", "panel", "--line", 1).status == 0


@pytest.mark.slow
def test_with_a_panel_the_winner_is_the_one_that_transcribing_every_take_would_give(project, monkeypatch):
    from besttake.search.candidates import Candidates

    project.write_lines(*MANY)
    slips = project.add_recogniser(
        "slips", lambda words: words.replace("bus", "bust" if "l" in words else "bus")
    )
    flags = "--speaker", "ear", "--speaker", project.add_judge("second", "Ear", angle=angle(1, 1.1)), *slips
    lazy, choose = winners(project, *flags, out="lazy"), Candidates.choose
    transcribed = len(project.table("transcripts"))

    def choose_from_all(candidates):
        yield from candidates.transcribe(*candidates.made)
        return (yield from choose(candidates))

    monkeypatch.setattr(Candidates, "choose", choose_from_all)
    assert winners(project, *flags, out="all") == lazy
    assert len(project.table("transcripts")) > transcribed


def test_a_panel_works_in_a_book_and_on_a_voice_of_three_seconds(project):
    from tests.support.stand_ins import write_voice

    write_voice(Path("voices/ann.wav"), seconds=3.5)
    Path("story.txt").write_text(" ".join(LINES))
    flags = "--speaker", "ear", "--speaker", project.add_judge("second", "Ear", angle=angle(1))
    outcome = project.book("story.txt", *flags, "--audit", "critic", "--json")
    assert (outcome.status, outcome.json["audit"][0]["lines"]) == (0, 3)
    assert all(0 < float(row["similarity"]) < 1.5 for row in project.table("lines"))


def test_an_audit_changes_no_take_and_judges_only_the_first_and_the_kept(project, stand_ins):
    project.write_lines(*MANY)
    plain = project.cli("run", "job.toml")
    wavs = project.files("en/*")
    assert NOT_AUDITED in plain.out and NOT_AUDITED in Path("out/report.html").read_text("utf-8")
    stand_ins.forget()
    same, deaf = project.add_judge("same", "Ear"), project.add_recogniser("deaf", lambda words: "no")[1]

    outcome = project.run("--audit", same, "--audit", "critic", "--audit", deaf)

    assert (outcome.json["takes_made"], project.files("en/*")) == (0, wavs)
    assert len(MANY) < stand_ins.rated <= 2 * len(MANY)
    by_speaker, by_quality, by_words = outcome.json["audit"]
    lines = project.table("lines")
    gain = fmean(float(row["similarity_heldout"]) - float(row["first_similarity_heldout"]) for row in lines)
    assert by_speaker["mean"] == pytest.approx(gain, abs=1e-5)
    assert by_speaker["low"] < gain < by_speaker["high"]
    assert (by_quality["measure"], by_words["measure"], by_words["mean"], by_words["p"]) == (
        "quality",
        "cer",
        0,
        1,
    )
    assert [row["judge"] for row in project.table("audit")] == ["same", "critic", "deaf"]

    assert project.run("--replace").json["takes_made"] == 0
    assert not Path("out/metrics/audit.csv").exists()


def test_the_summary_and_the_report_lead_with_the_audit_and_call_a_loss_a_loss(project):
    project.write_lines(*MANY)
    project.configure("audition = 0")
    chooser = project.add_judge("high", "Ear", angle=angle(3, 1.3))
    agrees, differs = (
        "critic",
        project.add_judge("contrary", "Critic", opinion=lambda c: 6 - pitch_of(c) / 70),
    )
    outcome = project.cli("run", "job.toml", "--speaker", chooser, "--audit", agrees, "--audit", differs)
    first, second = outcome.out.splitlines()[:2]
    assert first.startswith("en: quality by critic, which did not choose") and first.endswith("a gain.")
    assert "95% interval -" in second and second.endswith("a loss.")
    assert NOT_AUDITED not in outcome.out
    Path("out/report.html").unlink()
    project.cli("report", "out")
    assert first in Path("out/report.html").read_text("utf-8")


def test_a_judge_that_chooses_cannot_audit(project):
    project.run("--audit", "ear").assert_refused("ear chooses takes here, as --speaker")
    project.run("--audit", "reader").assert_refused("--asr")
    project.run("--audit", "nobody").assert_refused("No judge named 'nobody'", "dnsmos")
