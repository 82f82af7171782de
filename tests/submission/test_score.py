import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from besttake.metrics.bootstrap import CorpusMetrics
from tests.conftest import LINES, read_table
from tests.support.stand_ins import RATE, Reader, Ready, tone_saying, write_voice

JUDGES = ("--speaker", "ear", "--asr", "reader", "--preset", "cpu")
JOB = ("--text", "lines.txt", "--voices", "voices", "--language", "en", *JUDGES)


def score(project, path, *flags):
    return project.cli("score", path, *JOB, "--json", *flags)


def table(name, out="outputs/score-theirs-en"):
    return read_table(out, name)


def submit(*words, folder="theirs", voice="ann", pitch=200):
    Path(folder).mkdir(exist_ok=True)
    for number, each in enumerate(words, 1):
        soundfile.write(f"{folder}/en_{number:03}_{voice}.wav", tone_saying(each, 1.5, pitch).samples, RATE)


def test_a_runs_folder_and_zip_get_the_runs_own_figures_and_are_left_as_they_were(project):
    project.run("--seed", 3)
    project.cli("pack", "out", "--team", "ours")
    before = project.files("**/*.*")
    for path in ("out", "out/en", "out/ours_en.zip"):
        scored = score(project, path, "--seed", 3).json
        for ours, theirs in zip(project.table("lines"), table("lines", scored["out"]), strict=True):
            assert list(ours) == list(theirs)
            for column in (
                "line",
                "heard",
                "cer",
                "wer",
                "similarity",
                "similarity_heldout",
                "score",
                "seconds",
            ):
                assert ours[column] == theirs[column]
    assert project.files("**/*.*") == before
    for out in ("out", "out/en/here"):
        score(project, "out", "--out", out).assert_refused("holds a run")
    score(project, "out/ours_en.zip", "--out", "out").assert_refused("holds a run")


def test_rates_are_errors_over_all_words_and_not_a_mean_of_lines(project):
    submit("The bus is lame.", *LINES[1:])
    figures = score(project, "theirs").json
    assert (figures["files"], figures["wer"], figures["cer"]) == (3, 1 / 17, 1 / 61)
    assert figures["intervals"]["wer"] == [0, 1 / 4]
    assert float(table("voices")[0]["wer"]) == pytest.approx(1 / 17, abs=1e-6)
    assert {row["voice"] for row in table("corpus") if row["measure"] == "wer"} == {"", "ann"}
    assert json.loads(Path(figures["out"], "score.json").read_bytes())["wer"] == 1 / 17


def test_a_missing_silent_or_broken_file_loses_all_its_words(project):
    project.write_lines(*LINES, "One more.")
    submit(*LINES)
    soundfile.write("theirs/en_001_ann.wav", np.zeros(RATE), RATE)
    Path("theirs/en_002_ann.wav").write_text("not audio")
    Path("theirs/en_003_ann.wav").rename("theirs/EN_3_ann.WAV")
    Path("theirs/notes.txt").touch()

    outcome = score(project, "theirs")

    assert (outcome.status, outcome.json["files"], outcome.json["missing"]) == (1, 1, 3)
    assert outcome.json["wer"] == 12 / 19
    assert [row["flags"] for row in table("lines")] == ["silent", "unreadable", "", "missing"]
    assert "EN_3_ann.WAV (should be en_003_ann.wav) is taken for it" in outcome.err
    assert "en_001_ann.wav (no sound in its 1.0 s) counts as saying nothing" in outcome.err
    assert "notes.txt (matches no line and voice) is not scored" in outcome.err


def test_another_speaker_scores_lower_and_a_second_time_judges_only_what_changed(project, stand_ins):
    write_voice(Path("voices/bob.wav"), pitch=300)
    submit(*LINES)
    submit(*LINES, voice="bob", pitch=201)
    outcome = project.cli("score", "theirs", *JOB)
    ann, bob = (float(row["similarity"]) for row in table("voices"))
    assert ann > 0.9 > 0.6 > bob
    assert f"{bob:.4f}" in outcome.out

    stand_ins.forget()
    submit("Other words.")
    score(project, "theirs")
    assert len(stand_ins.heard) == 1


def test_scoring_the_working_folder_writes_beside_it(project, monkeypatch):
    submit(*LINES)
    monkeypatch.chdir("theirs")
    outcome = project.cli(
        "score", ".", "--text", "../lines.txt", "--voices", "../voices", "--language", "en", *JUDGES
    )
    assert outcome.status == 0
    assert len(list(Path().iterdir())) == len(table("lines", "../score-theirs-en")) == 3


def test_a_line_with_nothing_to_say_is_not_missed(project):
    project.write_lines(*LINES, "* * *")
    submit(*LINES)
    outcome = score(project, "theirs")
    assert (outcome.status, outcome.json["missing"]) == (0, 0)


def test_files_that_are_all_for_another_job_are_refused(project):
    submit(*LINES, voice="someone")
    score(project, "theirs").assert_refused("en_001_ann.wav", "--voices")
    score(project, "nowhere").assert_refused("nowhere")
    assert not Path("outputs").exists()


@pytest.mark.slow
def test_real_recordings_add_their_figures_for_the_lines_that_have_one(project, monkeypatch):
    submit(*LINES)
    submit(*LINES, folder="real", pitch=220)
    shutil.copy("theirs/en_001_ann.wav", "real/en_001_ann.wav")
    Path("real/en_002_ann.wav").rename("real/en_2_ann.flac")
    Path("real/en_003_ann.wav").write_text("not audio")

    outcome = score(project, "theirs", "--real", "real")

    same, higher = table("acoustics")
    assert (same["mcd"], same["f0_rmse_hz"], same["voicing_error"]) == ("0", "0", "0")
    assert float(higher["f0_rmse_hz"]) == pytest.approx(20, abs=2)
    assert outcome.json["mcd"] == pytest.approx(float(higher["mcd"]) / 2, abs=1e-5)
    assert "en_003_ann.wav: cannot be read" in outcome.err
    monkeypatch.setattr("besttake.metrics.acoustics.compare_acoustics", None)
    assert score(project, "theirs", "--real", "real").json == outcome.json


def test_the_interval_covers_the_true_rate_about_as_often_as_it_says():
    random, covered = np.random.default_rng(0), 0
    for _ in range(100):
        corpus = CorpusMetrics("en", seed=0)
        # A line is as hard in every voice, which an interval over files would take for more evidence.
        for line, errors in enumerate(random.poisson(2, 60)):
            for voice in ("ann", "bob", "cy", "di"):
                corpus.add(voice, line, {"cer": (errors, 40)})
        whole = next(corpus.rows())
        covered += whole.low <= 0.05 <= whole.high
    assert 88 <= covered < 100


def test_the_record_holds_no_absolute_path(project, tmp_path, monkeypatch):
    submit(*LINES)
    monkeypatch.setattr(Reader, "files", [Ready(str(tmp_path / "weights"), ())])
    shutil.copytree("theirs", "ours")
    assert score(project, tmp_path / "theirs", "ours", "--out", tmp_path / "scores").status == 0
    records = [path.read_text() for path in Path("scores").rglob("score.json")]
    assert len(records) == 3 and not any(tmp_path.name in record for record in records)
    assert sum("weights" in record for record in records) == 2
    assert json.loads(Path("scores/score.json").read_bytes())["submission"] == ["theirs", "ours"]


@pytest.mark.parametrize("has_key", [True, False])
def test_a_submission_keeps_its_own_folder_of_scores_beside_another_of_its_name(project, has_key):
    submit(*LINES)
    shutil.copytree("theirs", "other/theirs")
    first = score(project, "theirs").json["out"]
    if not has_key:
        Path(first, "score.json").write_text(json.dumps({"submission": str(Path("theirs").resolve())}))
    assert score(project, "other/theirs").json["out"] == f"{first}-2"
    assert score(project, "theirs").json["out"] == first
    assert score(project, "other/theirs").json["out"] == f"{first}-2"
