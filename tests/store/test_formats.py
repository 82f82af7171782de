"""What users have stored. These fixtures were written by earlier releases, and must never be written again.

`format-1` is a job and its finished folder. `format-1-other-folders.tar.xz` holds what commit 53d26fe wrote:
`set` and `scores`, by `distill` and `score` of that folder, and the card of an adapted `model`.
The absolute paths in them were made relative. `released-folders.tar.xz` holds, for that commit and b417f4c,
a job's files, its packed `out` in two languages with a seed, a lexicon and a pin, and a `book` with a pin.
"""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from besttake.datasets.clips import RowErrors, read_set
from besttake.datasets.writer import set_licences
from besttake.engines.adapted import read_card
from besttake.plan.presets import PRESETS
from tests.conftest import read_table
from tests.support.stand_ins import StandInEngine


@pytest.fixture
def old(cli, stand_ins, monkeypatch):
    """The default is to have a quality judge, which there was not when these were written."""
    monkeypatch.setitem(PRESETS, "cpu", replace(PRESETS["cpu"], quality="critic"))
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    return lambda *arguments: cli(*arguments, "--json")


@pytest.fixture
def other_folders(old):
    with tarfile.open(Path(__file__).with_name("format-1-other-folders.tar.xz")) as archive:
        archive.extractall(filter="data")


def outputs_of(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and "store" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_a_store_of_format_1_opens_whole(cli, old, stand_ins):
    kept = [(row["line"], row["heard"], row["takes"], row["pinned"]) for row in read_table("out", "lines")]
    assert kept == [("1", "Go home.", "2", "1"), ("2", "Stay here.", "3", "0")]
    assert cli("report", "out").status == 0

    outcome = old("run", "job.toml").json

    assert (outcome["takes_made"], outcome["transcripts_made"], stand_ins.loads) == (0, 0, [])
    assert [
        (row["line"], row["heard"], row["takes"], row["pinned"]) for row in read_table("out", "lines")
    ] == kept
    assert not Path("out/store/replaced").exists()


@pytest.fixture(params=["53d26fe", "b417f4c"])
def released(request, cli, stand_ins, monkeypatch):
    """Today's engine gives other takes than the one that made these."""
    with tarfile.open(Path(__file__).with_name("released-folders.tar.xz")) as archive:
        archive.extractall(filter="data")
    monkeypatch.chdir(request.param)
    monkeypatch.setattr(StandInEngine, "settings", lambda *_: {"method": 2})
    return request.param


def audio_of(folder):
    return {
        path: data for path, data in outputs_of(folder).items() if path.suffix in (".wav", ".mp3", ".zip")
    }


def stored(folder):
    with closing(sqlite3.connect(f"file:{folder}/store/store.sqlite?immutable=1", uri=True)) as database:
        rows = [set(database.execute(f"SELECT * FROM {table}")) for table in ("takes", "verdicts", "fates")]
    return rows, {path: path.read_bytes() for path in Path(folder).glob("store/takes/*/*")}


ENGLISH = "run", "job.toml", "--language", "en", "--seed", 5, "--lexicon", "words.txt", "--json"
BOOK = "book", "tale.md", "--job", "book.toml", "--voice", "ann.flac", "--out", "book", "--language", "en"


def test_a_released_folder_opens_whole_and_its_lines_stay(cli, released, stand_ins):
    audio, takes, names = (
        audio_of("out"),
        stored("out"),
        ("lines", "takes", "transcripts", "voices", "engines"),
    )
    tables, database = (
        {name: read_table("out", name) for name in names},
        Path("out/store/store.sqlite").read_bytes(),
    )
    cli(*ENGLISH[:4]).assert_refused("--lexicon", "--seed 5")
    assert cli(*ENGLISH, "--dry-run").status == cli("prune", "out", "--dry-run").status == 0
    assert Path("out/store/store.sqlite").read_bytes() == database

    outcome = cli(*ENGLISH)

    assert (outcome.json["files"], outcome.json["missing"], stand_ins.loads) == (3, 1, [])
    assert (audio_of("out"), stored("out")) == (audio, takes) and "warning: out" not in outcome.err
    for name, rows in tables.items():
        for then, now in zip(rows, read_table("out", name), strict=True):
            assert all(
                now[k] == v or float(now[k]) == pytest.approx(float(v), abs=2e-6) for k, v in then.items()
            )
    assert cli("pack", "out", "--team", "us", "--allow-missing").status == 0 and audio_of("out") == audio
    cli(*ENGLISH, "--replace")
    changed = {path.name for path, data in audio_of("out").items() if data != audio[path]}
    assert changed == {"en_003_ann.wav"}, "the first line is pinned"


def test_a_released_book_opens_whole_and_can_be_retaken(cli, released, stand_ins):
    rows = read_table("book", "lines")
    chapters = [(row["file"], row["neighbour_similarity"]) for row in read_table("book", "chapters")]
    assert cli(*BOOK, "--chapters", 2).status == 0 and not stand_ins.loads
    assert [{name: now[name] for name in rows[0]} for now in read_table("book", "lines")] == rows
    assert [(row["file"], row["neighbour_similarity"]) for row in read_table("book", "chapters")] == chapters
    assert cli(*BOOK, "--replace").status == 0 and read_table("book", "lines")[1]["pinned"] == "1"
    assert cli("retake", "book", "--line", 4, "--takes", 1).status == 0


@pytest.mark.parametrize("lost", ["store/store.sqlite", "metrics/lines.csv", "run.json"])
def test_a_released_folder_that_is_damaged_loses_no_take_pin_or_wav(cli, released, lost):
    audio, takes = audio_of("out"), stored("out")[1]
    Path("out", lost).write_text("saved;by;a;spreadsheet\n1;2;3;4\n")
    assert cli(*ENGLISH).json["missing"] == 1
    kept = {path.read_bytes() for path in Path("out").rglob("*.wav")}
    assert kept >= {data for path, data in audio.items() if path.suffix == ".wav"}
    assert stored("out")[1].items() >= takes.items()
    cli(*ENGLISH, "--replace")
    assert audio_of("out/en")[Path("out/en/en_001_ann.wav")] == audio[Path("out/en/en_001_ann.wav")]


def test_pack_notices_a_changed_text_in_format_1(cli, old):
    Path("lines.txt").write_text("Go away.\nStay here.\n")
    cli("pack", "out", "--team", "us").assert_refused("changed since")


def test_a_run_of_format_1_is_rated_when_it_is_replaced(old):
    assert old("run", "job.toml", "--replace").status == 0
    assert all(row["quality"] for row in read_table("out", "lines"))


def test_a_run_of_format_1_can_be_retaken_packed_and_distilled(cli, old):
    assert cli("pack", "out", "--team", "us").status == 0
    assert old("distill", "out", "--out", "set", "--min-score", 0).json["train_clips"] == 1
    assert old("retake", "out", "--line", 2, "--takes", 1).json["takes_made"] == 1


def test_a_training_set_of_format_1_is_read_and_distilled_again_as_it_was(old, other_folders):
    before = outputs_of("set")
    splits = read_set(Path("set"), {}, RowErrors())
    assert [[(clip.text, clip.speaker, clip.language) for clip in clips] for clips in splits] == [
        [("Go home.", "ann", "en")],
        [("Stay here.", "ann", "en")],
    ]
    assert set_licences([Path("set")]) == {"first": "unknown"}

    outcome = old("distill", "out", "--out", "set", "--min-score", 0)

    assert (outcome.status, outcome.err, outputs_of("set")) == (0, "", before)
    old("run", "job.toml", "--out", "set").assert_refused("an earlier training set")


def test_scores_of_format_1_are_repeated_from_their_stored_verdicts(old, other_folders, stand_ins):
    before = json.loads(Path("scores/score.json").read_bytes())
    tables = {path.stem: read_table("scores", path.stem) for path in outputs_of("scores/metrics")}
    job = "--text lines.txt --voices ann.flac --language en --speaker ear --asr reader --preset cpu"

    outcome = old("score", "out", *job.split(), "--out", "scores")

    assert (outcome.status, stand_ins.loads) == (0, ["critic"])
    for name, rows in tables.items():
        kept = [row for row in read_table("scores", name) if row.get("measure") not in ("quality", "prosody")]
        for then, now in zip(rows, kept, strict=True):
            assert list(now.items())[: len(then)] == list(then.items())
    after = json.loads(Path("scores/score.json").read_bytes())
    del after["intervals"]["quality"], after["intervals"]["prosody"]
    del after["models"]["quality"], after["licences"]["critic"]
    assert {name: after[name] for name in before} == before | {"submission": "out"}
    assert not Path("scores/store/replaced").exists()


def test_an_adapted_models_card_of_format_1_is_read_whole(other_folders):
    assert read_card("model").model_dump() == json.loads(Path("model/adapted.json").read_bytes())


@pytest.mark.parametrize(
    "command", ["run job.toml", "retake out --line 1", "pack out --team us", "distill out --out set"]
)
def test_a_newer_format_is_refused_and_left_as_it_is(cli, old, command):
    with closing(sqlite3.connect("out/store/store.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    before = outputs_of("out"), Path("out/store/store.sqlite").read_bytes()
    cli(*command.split()).assert_refused("newer besttake", "format 3")
    assert (outputs_of("out"), Path("out/store/store.sqlite").read_bytes()) == before
