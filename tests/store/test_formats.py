"""What users have stored. `format-1` is a job and its finished folder, and must never be written again."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.conftest import read_table


@pytest.fixture
def old(cli, stand_ins):
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    return lambda *arguments: cli(*arguments, "--json")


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


def test_a_run_of_format_1_can_be_retaken_packed_and_distilled(cli, old):
    assert cli("pack", "out", "--team", "us").status == 0
    assert old("distill", "out", "--out", "set", "--min-score", 0).json["train_clips"] == 1
    assert old("retake", "out", "--line", 2, "--takes", 1).json["takes_made"] == 1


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
