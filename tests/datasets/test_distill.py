import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile

from besttake.audio.sound import Audio
from besttake.store.database import open_store
from besttake.text.duration import spoken_seconds
from tests.support.finished_runs import copy_finished_run
from tests.support.stand_ins import as_asked, pitch_of, tone_saying, words_in, write_voice

BOATS = [f"The {word} boat has 2 sails." for word in "red old tall last new calm wet dry warm cold".split()]


def evenly(request, words=None):
    """No line is far less like its voice than the others."""
    pitch = pitch_of(request.slice.audio) * (1.1 + request.seed % 997 / 30_000)
    return tone_saying(words or request.spoken, spoken_seconds(request.spoken), pitch)


def rows(folder, split):
    return [json.loads(row) for row in Path(folder, f"{split}.jsonl").read_text("utf-8").splitlines()]


def both(folder="set"):
    return rows(folder, "train") + rows(folder, "dev")


@pytest.fixture
def distill(project, stand_ins, tmp_path_factory):
    """After a run of ten lines in two voices."""
    stand_ins.perform = evenly
    project.write_lines(*BOATS)
    write_voice(Path("voices/bo.wav"), pitch=300)
    copy_finished_run(project, tmp_path_factory, "boats", "--takes", 2)
    return lambda *flags: project.cli("distill", "out", "--out", "set", "--json", *flags)


def test_a_set_holds_the_kept_takes_and_needs_nothing_else(project, distill):
    kept = {(row["voice"], row["text"]): row for row in project.table("lines")}
    wavs = project.files("en/*")
    distill()
    shutil.rmtree("out")
    Path("set").rename("moved")

    assert len(both("moved")) == 20
    for row in both("moved"):
        line, path = kept[row["speaker_name"], row["text"]], Path("moved", row["audio_filepath"])
        assert path.read_bytes() == wavs[line["file"]]
        assert row["duration"] == pytest.approx(soundfile.info(path).duration, abs=1e-3)
        assert (row["language"], row["engine"], row["speaker"]) == (
            "en",
            "stand-in",
            int(line["voice"] == "bo"),
        )
        assert [row[name] for name in ("score", "similarity", "cer")] == [
            float(line[n]) for n in ("score", "similarity", "cer")
        ]
        assert row["normalized_text"] == row["text"].replace("2", "two")


def test_no_text_is_in_both_splits_however_it_is_written_or_whichever_run_has_it(project, distill):
    project.write_lines(*(line.upper().replace(".", "!").replace("2", "TWO") for line in BOATS))
    project.run("--takes", 1, "--out", "second", *project.add_engine("other"))

    figures = distill("second", "out", "--dev-share", 0.2, "--min-score", 0).json

    train, dev = (
        {row["text"].lower()[:-1].replace("two", "2") for row in rows("set", split)}
        for split in ("train", "dev")
    )
    assert (len(train), len(dev), train & dev) == (8, 2, set())
    hours = sum(row["duration"] for row in both()) / 3600
    assert figures["hours"] == pytest.approx(hours, abs=1e-4)
    assert figures["engine_shares"] == pytest.approx({"other": 0.5, "stand-in": 0.5}, abs=0.05)
    card = Path("set/README.md").read_text()
    assert f"{figures['hours']:g} hours" in card and "| other | " in card and "| first | unknown |" in card


def test_the_floor_and_flags_leave_clips_out_and_a_repeat_removes_their_audio(project, stand_ins, distill):
    stand_ins.perform = lambda request: evenly(request, "Mumble" if "red" in request.spoken else None)
    project.run("--takes", 2, "--seed", 1)
    assert distill("--min-score", -9).json["left_out"] == {"flagged": 2}
    floor = sorted(row["score"] for row in both())[10] - 1e-6

    distill("--min-score", floor)

    assert len(both()) == len(list(Path("set/wavs").iterdir())) == 8
    assert min(row["score"] for row in both()) >= floor
    distill("--min-score", 1.5).assert_refused("No clip", "under 1.5")


def test_a_line_over_30_seconds_gives_a_clip_for_each_chunk(project):
    project.write_lines(" ".join(BOATS * 2), "Go home.")
    project.run("--takes", 1)
    project.cli("distill", "out", "--out", "set", "--min-score", 0)
    assert len(both()) > 2 and max(row["duration"] for row in both()) < 30
    for row in both():
        assert words_in(Audio(*soundfile.read(Path("set", row["audio_filepath"])))) == row["normalized_text"]


def test_ljspeech_and_kaldi_layouts(project, distill):
    distill("--layout", "ljspeech", "--layout", "kaldi")
    train = {Path(row["audio_filepath"]).stem: row for row in rows("set", "train")}

    table = [row.split("|") for row in Path("set/ljspeech/metadata.csv").read_text().splitlines()]
    assert table == [[name, row["text"], row["normalized_text"]] for name, row in train.items()]
    assert {soundfile.info(f"set/ljspeech/wavs/{name}.wav").samplerate for name in train} == {22_050}
    assert len(project.cli("text", "set/ljspeech/metadata.csv", "--language", "en", "--json").objects) == len(
        train
    )
    files = {
        path.name: [row.split(" ", 1) for row in path.read_text().splitlines()]
        for path in Path("set/kaldi/train").iterdir()
    }
    assert all(table == sorted(table) for table in files.values())
    assert dict(files["wav.scp"]) == {name: row["audio_filepath"] for name, row in train.items()}
    assert [[name, speaker] for speaker, names in files["spk2utt"] for name in names.split()] == files[
        "utt2spk"
    ]
    assert len(files["spk2utt"]) == 2 and all(name.startswith(speaker) for name, speaker in files["utt2spk"])


def fill_in(verdicts, path="set/review.csv", **saved_as):
    with Path("set/review.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *table = csv.reader(file)
    for row, verdict in zip(table, verdicts, strict=False):
        row[1] = verdict
    with Path(path).open("w", encoding=saved_as.pop("encoding", "utf-8-sig"), newline="") as file:
        csv.writer(file, **saved_as).writerows([header, *reversed(table)])
    return [row[-1] for row in table]


def test_a_native_speakers_verdicts_decide_the_set(project, stand_ins, distill):
    stand_ins.perform = lambda request: as_asked(request, "what the recogniser makes of it")
    project.run("--takes", 1, "--seed", 1)
    assert distill("--sheet", "--language", "sco").json["left_out"] == {}
    assert Path("set/review.html").read_text().count("<audio") == 20
    names = fill_in(["accept", "Yes ", "✓", "1", "ACCEPT", "a", "reject", "No"])
    filled = Path("set/review.csv").read_bytes()
    distill("--sheet").assert_refused("filled in", "--verdicts")

    figures = distill("--verdicts", "set/review.csv", "--language", "sco").json

    assert {row["audio_filepath"] for row in both()} == set(names[:6])
    assert (
        set(project.files("wavs/*", "set")) == {*names[:6], *names[8:]} and Path("set/review.html").exists()
    )
    assert {(row["language"], row["spoken_as"]) for row in both()} == {("sco", "en")}
    assert figures["left_out"] == {"rejected": 2, "with no verdict": 12}
    assert "rejection rate of 25.0%" in Path("set/README.md").read_text()
    assert Path("set/review.csv").read_bytes() == filled


@pytest.mark.parametrize("saved_as", [{"delimiter": ";"}, {"delimiter": "\t", "encoding": "utf-16"}])
def test_verdicts_are_read_as_a_spreadsheet_saves_them(distill, saved_as):
    distill("--sheet")
    names = fill_in(["accept", "✓", "reject"], **saved_as)
    assert distill("--verdicts", "set/review.csv").json["left_out"]["rejected"] == 1
    assert {row["audio_filepath"] for row in both()} == set(names[:2])


def test_a_verdict_does_not_pass_to_another_take_and_a_doubtful_one_is_refused(project, distill):
    distill("--sheet")
    fill_in(["accept", "maybe"], "theirs.csv")
    distill("--verdicts", "theirs.csv").assert_refused("theirs.csv:20", "'maybe'")
    fill_in(["accept"] * 20, "theirs.csv")
    loser = next(row for row in project.table("takes") if row["kept"] == "0")
    project.cli(
        "retake", "out", "--line", loser["line"], "--voice", loser["voice"], "--pick", loser["reading"]
    )

    outcome = distill("--verdicts", "theirs.csv")

    assert outcome.json["left_out"] == {"with no verdict": 1} and "1 of the verdicts" in outcome.err


def test_a_set_and_a_run_never_take_each_others_folder(project, distill):
    project.run("--out", "second", "--takes", 1)
    distill()
    before = project.files("**/*.wav", "second"), project.files("wavs/*", "set")
    distill("--out", "out").assert_refused("folder of a run")
    distill("--out", "second").assert_refused("an earlier run")
    project.run("--out", "set").assert_refused("an earlier training set")
    assert (project.files("**/*.wav", "second"), project.files("wavs/*", "set")) == before


def test_an_unfinished_or_damaged_run_is_refused(project, distill):
    shutil.rmtree("out/store/takes")
    distill().assert_refused("line 1 in ann", "Repeat the run")
    with open_store(project.out) as store:
        store.lines.save_job(replace(store.lines.jobs[1], is_finished=False))
    distill().assert_refused("not finished")
    assert not Path("set").exists()
