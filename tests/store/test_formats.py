"""What users have stored. These fixtures were written by earlier releases, and must never be written again.

`format-1` is a job and its finished folder. `format-1-other-folders.tar.xz` holds what commit 53d26fe wrote:
`set` and `scores`, by `distill` and `score` of that folder, and the card of an adapted `model`.
The absolute paths in them were made relative.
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

    old("run", "job.toml").assert_refused("no quality judge", "--quality none", "--replace")
    outcome = old("run", "job.toml", "--quality", "none").json

    assert (outcome["takes_made"], outcome["transcripts_made"], stand_ins.loads) == (0, 0, [])
    assert [
        (row["line"], row["heard"], row["takes"], row["pinned"]) for row in read_table("out", "lines")
    ] == kept
    assert not Path("out/store/replaced").exists()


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


@pytest.mark.parametrize("newer", ["store", "record"])
@pytest.mark.parametrize(
    "command", ["run job.toml", "retake out --line 1", "pack out --team us", "distill out --out set"]
)
def test_a_newer_format_is_refused_and_left_as_it_is(cli, old, newer, command):
    if newer == "store":
        with closing(sqlite3.connect("out/store/store.sqlite")) as database:
            database.execute("PRAGMA user_version = 2")
    else:
        Path("out/run.json").write_text(json.dumps({"format": 2}))
    before = Path("out/run.json").read_bytes()
    cli(*command.split()).assert_refused("newer besttake", "format 2")
    assert Path("out/run.json").read_bytes() == before
