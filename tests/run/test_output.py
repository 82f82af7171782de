import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from besttake.audio.encode import from_bytes
from besttake.audio.levels import frame_levels
from besttake.job import load_job
from besttake.judges.registry import speaker_spec
from besttake.metrics.score import mean_cosine
from besttake.voices.crops import draw_crops
from besttake.voices.recordings import load_voice
from tests.conftest import LINES
from tests.support.stand_ins import as_asked, pitch_of, words_in, write_voice

LINE_COLUMNS = (
    "language voice line file text heard cer wer similarity similarity_heldout score first_score engine "
    "slice_start_s takes seconds flags"
)
TAKE_COLUMNS = "language voice line chunk engine slice_start_s seed similarity cer score kept"


def test_every_line_is_written_in_every_voice(project):
    write_voice(Path("voices/2023.acl-long.3.WAV"), pitch=120)
    project.write_lines(LINES[0], "", "  ", *LINES[1:])

    outcome = project.run()

    assert outcome.status == 0
    wavs = project.files("en/*")
    assert {name: words_in(from_bytes(data)) for name, data in wavs.items()} == {
        f"en/en_00{number}_{voice}.wav": text
        for voice in ("ann", "2023.acl-long.3")
        for number, text in enumerate(LINES, 1)
    }
    assert {(info.subtype, info.channels) for info in map(soundfile.info, project.out.glob("en/*"))} == {
        ("PCM_16", 1)
    }
    # For each voice, five, four and two slices audition, and then three lines get eight takes.
    counts = {"files": 6, "flagged": 0, "takes_made": 2 * (11 + 3 * 8), "takes_reused": 0}
    assert counts.items() <= outcome.json.items()


def test_the_tables_agree_with_each_other(project):
    project.run()
    lines, takes, (voice,) = project.table("lines"), project.table("takes"), project.table("voices")

    assert " ".join(lines[0]).startswith(LINE_COLUMNS)
    assert " ".join(takes[0]).startswith(TAKE_COLUMNS)
    for line in lines:
        own = [take for take in takes if take["line"] == line["line"]]
        (kept,) = [take for take in own if take["kept"] == "1"]
        assert len(own) == int(line["takes"]) == len({take["seed"] for take in own}) == 8
        assert kept == max(own, key=lambda take: float(take["similarity"]))
        assert (kept["score"], kept["slice_start_s"]) == (line["score"], line["slice_start_s"])
        assert line["first_score"] == own[0]["score"]
        assert float(line["score"]) == pytest.approx(0.5 + 0.5 * float(line["similarity"]), abs=1e-5)
        assert sum(take["cer"] != "" for take in own) <= 2
    assert float(voice["score"]) == pytest.approx(np.mean([float(line["score"]) for line in lines]), abs=1e-5)
    assert float(voice["score"]) > float(voice["first_score"])


def test_figures_describe_the_joined_file(project, stand_ins):
    project.configure("max_chars = 30\n[pauses]\nsentence_s = 0.7")
    project.write_lines("The bus is late again today. We walked home in the rain.")
    stand_ins.perform = lambda request: as_asked(request, lead_s=3, tail_s=3)
    project.run()

    (line,) = project.table("lines")
    audio = from_bytes((project.out / line["file"]).read_bytes())
    judge, crops = speaker_spec("ear"), draw_crops(load_voice(Path("voices/ann.wav")), seed=0)
    for column, windows in (("similarity", crops.selection), ("similarity_heldout", crops.heldout)):
        expected = mean_cosine(*judge.embed([audio]), judge.embed([window.audio for window in windows]))
        assert float(line[column]) == pytest.approx(expected, abs=1e-5)
    assert line["heard"] == words_in(audio) == line["text"]
    assert float(line["seconds"]) == pytest.approx(audio.seconds, abs=1e-5)
    assert np.diff(np.flatnonzero(frame_levels(audio) > -50)).max() == pytest.approx(70, abs=2)
    kept = [take for take in project.table("takes") if take["kept"] == "1"]
    assert [(take["chunk"], take["slice_start_s"]) for take in kept] == [
        (n, line["slice_start_s"]) for n in "12"
    ]


def test_exhaustive_is_every_slice_times_every_line(project, stand_ins):
    assert project.run("--exhaustive").json["takes_made"] == 15
    assert len({(request.slice.key, request.spoken) for request in stand_ins.requests}) == 15


@pytest.mark.parametrize("flags", [(), ("--exhaustive",), ("--takes", 3), ("--slice-hop", 1)])
def test_a_dry_run_counts_the_takes_that_a_run_makes(project, stand_ins, flags):
    planned = project.run("--dry-run", *flags).json

    assert not project.out.exists()
    assert not stand_ins.loads
    assert (planned["lines"], planned["voices"], planned["files"]) == (3, 1, 3)
    assert planned["takes_planned"] == project.run(*flags).json["takes_made"]


def test_batches_hold_takes_of_several_lines(project, stand_ins):
    project.run("--takes", 1)
    assert {request.spoken for request in stand_ins.batches[-1]} == set(LINES)


def test_each_slice_is_transcribed_once_in_its_own_language(project, stand_ins, monkeypatch):
    def words_of(audio):
        """A slice holds no words, so it is known by its pitch."""
        return words_in(audio) or f"A slice at {pitch_of(audio):.1f} hertz."

    monkeypatch.setattr("tests.support.stand_ins.words_in", words_of)
    project.configure("[engines.stand-in]\nneeds_transcript = true")
    project.run()
    project.run("--takes", 9)

    assert all(request.slice.transcript == words_of(request.slice.audio) for request in stand_ins.requests)
    assert len({request.slice.transcript for request in stand_ins.requests}) == 5
    assert stand_ins.heard.count(None) == 5
    assert set(stand_ins.heard) == {None, "en"}


def test_a_job_file_holds_several_languages_with_paths_relative_to_it(project, cli):
    Path("jobs").mkdir()
    Path("jobs/zh.txt").write_text("明天有2场雨。\n", encoding="utf-8")
    Path("jobs/both.toml").write_text(
        'voices = ["../voices"]\nengine = "stand-in"\nspeaker = "ear"\nasr = "reader"\npreset = "cpu"\n'
        '[languages.en]\ntext = "../lines.txt"\n[languages.zh]\ntext = "zh.txt"\n'
    )
    project.out = Path("outputs/both")

    assert cli("run", "jobs/both.toml").status == 0

    assert [row["language"] for row in project.table("lines")] == ["en", "en", "en", "zh"]
    assert project.table("lines")[-1]["heard"] == "明天有两场雨。"
    assert list(load_job(Path("jobs/both.toml"), {"language": "ZH-cn"}).texts()) == ["zh"]


def test_the_record_names_the_preset_models_and_work(project):
    assert "Preset cpu on cpu" in project.run("--seed", 7).err
    record = json.loads((project.out / "run.json").read_bytes())

    assert (record["preset"], record["settings"]["seed"], record["counts"]["takes_made"]) == ("cpu", 7, 35)
    assert record["models"]["en"]["engines"][0]["weights"] == [{"source": "first", "revision": "first"}]
    assert {"speak", "compare", "hear", "write", "total"} <= record["seconds"].keys()


def test_users_names_and_text_stay_text(project, cli):
    Path("voices/ann.wav").rename("voices/[bold]声 e\u0301.wav")
    project.write_lines('=HYPERLINK("x"), she wrote.')
    project.out = Path("Анна's book")

    outcome = cli("run", "job.toml", "--out", project.out)

    (line,) = project.table("lines")
    assert "[bold]声 é" in outcome.out
    assert (line["file"], line["text"]) == ("en/en_001_[bold]声 é.wav", '\'=HYPERLINK("x"), she wrote.')


def test_what_an_engine_prints_stays_off_standard_output(project, stand_ins):
    stand_ins.perform = lambda request: print("chatter") or as_asked(request)
    outcome = project.run()
    assert outcome.json["files"] == 3
    assert "chatter" in outcome.err
