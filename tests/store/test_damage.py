"""A damaged store: each is named, and a repeated run fixes it without losing work."""

import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from besttake.errors import BesttakeError
from besttake.store.database import DamagedStoreError, open_database
from besttake.store.repair.sqlite_format import PAGE_BYTES
from tests.conftest import LINES
from tests.support.stand_ins import StandInJudge, as_asked

STORE, RUN_JSON, REVIEW = Path("out/store/store.sqlite"), Path("out/run.json"), Path("out/store/review.jsonl")
PACK = "pack", "out", "--team", "us"


def sql(*statements):
    with closing(sqlite3.connect(STORE)) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def cut(size):
    return lambda: STORE.write_bytes(STORE.read_bytes()[:size])


def overwrite(start, size):
    def damage():
        with STORE.open("r+b") as file:
            file.seek(start)
            file.write(random.Random(start).randbytes(size))

    return damage


def everything():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


@pytest.fixture
def finished(project):
    assert project.run("--takes", 3).status == 0
    project.again = lambda: project.run("--takes", 3)
    return project


DAMAGES = {
    **{f"cut to {size}": cut(size) for size in (0, 1, 100, PAGE_BYTES, 5 * PAGE_BYTES, -PAGE_BYTES, -10)},
    "header": overwrite(0, 100),
    "format": overwrite(60, 4),
    "schema": overwrite(PAGE_BYTES - 300, 40),
    **{f"page {page + 1}": overwrite(page * PAGE_BYTES, PAGE_BYTES) for page in range(7)},
    "a take's flag": lambda: sql("UPDATE takes SET flag = 'x'"),
    "a take's length": lambda: sql("UPDATE takes SET seconds = 'long'"),
    "a take's hash": lambda: sql("UPDATE takes SET audio_sha256 = NULL"),
    "a pin": lambda: sql("UPDATE wishes SET pin = substr(pin, 1, 30)"),
    "an override": lambda: sql("UPDATE wishes SET readings = 'many'"),
    "a name": lambda: sql("UPDATE outputs SET path = CAST(x'ff' AS TEXT) || path"),
    "a table": lambda: sql("DROP TABLE fates"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_store_is_named_by_prune_and_rebuilt_by_a_run_that_makes_no_take(finished, cli, damage):
    loser = next(row for row in finished.table("takes") if row["line"] == "1" and row["kept"] == "0")
    assert cli("retake", "out", "--line", 1, "--pick", loser["reading"]).status == cli(*PACK).status == 0
    files = finished.files() | finished.files("*.zip")
    DAMAGES[damage]()
    damaged = everything()

    pruning = cli("prune", "out")
    assert pruning.status == 1 and "store.sqlite: damaged" in pruning.err and "disk" not in pruning.err
    assert everything() == damaged

    outcome = finished.again()
    assert (outcome.json["takes_made"], outcome.err.count("warning")) == (0, 1)
    assert "was rebuilt" in outcome.err
    assert [path.read_bytes() for path in Path("out/store/damaged").glob("*/store.sqlite")] == [
        damaged[STORE]
    ]
    assert cli(*PACK).status == cli("prune", "out").status == 0
    assert finished.files() | finished.files("*.zip") == files
    assert "warning" not in finished.again().err


def test_the_rows_of_any_table_are_saved_from_both_sides_of_a_lost_page(finished):
    sql(
        "CREATE TABLE notes (id INTEGER PRIMARY KEY, seconds REAL, note TEXT)",
        "CREATE TABLE blobs (review BLOB, job TEXT, line INTEGER, PRIMARY KEY (line, job)) WITHOUT ROWID",
        "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 2000) "
        "INSERT INTO notes SELECT 3 * i, i / -4.0, 'é' || i FROM n",
        "INSERT INTO blobs SELECT randomblob(4 * id), note, id FROM notes WHERE id % 100 = 0",
    )
    notes, blobs = sql("SELECT * FROM notes"), sql("SELECT * FROM blobs")
    overwrite(STORE.read_bytes().index("é1001".encode()) // PAGE_BYTES * PAGE_BYTES, PAGE_BYTES)()

    assert finished.again().json["transcripts_made"] == 0

    saved = sql("SELECT * FROM notes")
    assert set(saved) < set(notes) and len(saved) > 1_700 and (saved[0], saved[-1]) == (notes[0], notes[-1])
    assert sql("SELECT * FROM blobs") == blobs


def test_the_log_that_a_kill_left_is_read_though_the_file_is_empty(tmp_path):
    with open_database(tmp_path / "live") as database:
        with database:
            database.execute("INSERT INTO verdicts VALUES ('judge', 'subject', x'01')")
        killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    (killed / STORE.name).write_bytes(b"")
    with pytest.raises(DamagedStoreError), open_database(killed, to_write=False):
        pass
    with pytest.raises(BesttakeError, match=r"was rebuilt.*Repeat the command"), open_database(killed):
        pass
    with open_database(killed) as database:
        assert database.execute("SELECT value FROM verdicts").fetchall() == [(b"\1",)]


def test_an_unfinished_runs_takes_come_back_from_their_files_with_their_flags(project, stand_ins, cli):
    stand_ins.perform = lambda request: as_asked(request, tail_s=0.3 * (request.seed % 2))
    project.run()
    takes, files = sql("SELECT * FROM takes"), project.files()
    assert {flag for _, flag, _, _ in takes} == {None, "abrupt_end"}
    for path in (REVIEW, RUN_JSON):
        path.unlink()
    cut(0)()

    assert project.run().json["takes_made"] == 0
    assert (sql("SELECT * FROM takes"), project.files(), cli(*PACK).status) == (takes, files, 0)


def test_a_rebuilt_ledger_claims_no_edited_or_foreign_file(finished, cli):
    edited, foreign = Path("out/en/en_003_ann.wav"), Path("out/en/en_004_ann.wav")
    edited.write_bytes(edit := edited.read_bytes()[:-2] + b"\1\1")
    foreign.write_bytes(Path("voices/ann.wav").read_bytes())
    cut(0)()
    finished.write_lines(*LINES, "One more.")
    outcome = finished.again()
    assert outcome.status == 2 and "en_004_ann.wav: in the way" in outcome.err

    finished.write_lines(LINES[0])
    assert finished.again().status == 0
    assert edited.read_bytes() == edit and not Path("out/en/en_002_ann.wav").exists()


def test_prune_spares_a_winner_whose_row_says_it_was_not_kept(finished, cli):
    sql("UPDATE fates SET kept = 0")
    assert cli("prune", "out").status == 0
    assert len(list(Path("out/store/takes").glob("*/*"))) == len(LINES)


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize(
    "value",
    ["7", "'words'", "CAST(x'ff' AS TEXT)", "x'ff'", "x'0000c07f0000c07f'", "x'0000803f'", "zeroblob(8)"],
)
@pytest.mark.parametrize("rows", ["1", "rowid % 4 = 0"])
def test_damaged_verdicts_are_judged_again_with_one_warning(finished, value, rows, has_checksums):
    files = finished.files()
    sql(f"UPDATE verdicts SET value = {value} WHERE {rows}", *["DROP TABLE checksums"] * (not has_checksums))
    outcome = finished.again()
    if value == "x'0000803f'" and rows == "1" and not has_checksums:  # All agree on a wrong size.
        assert outcome.status == 1 and "were damaged" in outcome.err
        outcome = finished.again()
    assert (outcome.json["takes_made"], outcome.err.count("verdicts were damaged")) == (0, 1)
    assert finished.files() == files


def test_a_transcript_that_is_cut_short_is_transcribed_again(finished):
    files = finished.files()
    sql("UPDATE verdicts SET value = substr(value, 1, 7) WHERE CAST(value AS TEXT) LIKE 'The bus%'")
    assert finished.again().json["transcripts_made"] > 0 and finished.files() == files


def test_a_judge_that_gives_odd_verdicts_is_not_asked_for_ever(project, monkeypatch):
    monkeypatch.setattr(StandInJudge, "embed", lambda self, clips: [np.full(2, 0.5)] * len(clips))
    assert project.run("--takes", 1).status == 0


def test_a_books_damaged_notes_and_store_cost_only_the_encoding(project):
    Path("mill.txt").write_text(f"Chapter 1\n\n{LINES[0]}")
    project.book("mill.txt", "--takes", 1)
    files = project.files() | project.files("*.m4b")
    for value in ("'[]'", "substr(value, 1, 9)", "json_set(CAST(value AS TEXT), '$.levels', NULL)", None):
        if value:
            sql(
                f"UPDATE verdicts SET value = CAST({value} AS BLOB) WHERE judge = 'encoded'",
                "DROP TABLE checksums",
            )
        else:
            cut(0)()
        assert project.book("mill.txt", "--takes", 1, "--json").json["takes_made"] == 0
        assert project.files() | project.files("*.m4b") == files
    assert not Path("out/store/replaced").exists()


def test_a_damaged_run_json_is_named_and_written_again(finished, cli):
    whole = RUN_JSON.read_text()
    record = json.loads(whole)
    changes = [{"files": 3}, {"missing": [1]}, {"rate": "8000"}, {"rate": 0}, {"format": 1e999}]
    changes += [{"models": {"en": {"engines": [{}]}}}, {"licences": {"first": {}}}]
    texts = ["", whole[:-20], "[]", "[" * 9_999, '{"format": 1}', *(json.dumps(record | c) for c in changes)]
    for text in texts:
        RUN_JSON.write_text(text)
        for command in (PACK, ("distill", "out", "--out", "set")):
            cli(*command).assert_refused("run.json: damaged", "Repeat the run")
        assert finished.again().json["takes_made"] == 0
        assert json.loads(RUN_JSON.read_text())["files"] == record["files"]
    RUN_JSON.write_text(
        json.dumps(record | {"new": 1, "licences": {"\udcff": {"name": "a", "use": "unknown"}}})
    )
    assert cli(*PACK).status == 0


@pytest.mark.parametrize("is_counted", [True, False])
def test_a_damaged_review_is_named_and_written_again(finished, cli, is_counted):
    whole = REVIEW.read_bytes()
    rows = (whole if is_counted else whole.replace(b', "line_count": 3', b"")).splitlines(keepends=True)
    for data in (b"", whole[:-50], b"".join(rows[:-1]), b"[]\n", rows[0] + b"\xff\n"):
        REVIEW.write_bytes(data)
        for command in ("report out", "retake out --line 1", "distill out --out set"):
            cli(*command.split()).assert_refused("review.jsonl: damaged")
    assert finished.again().json["takes_made"] == 0 and REVIEW.read_bytes() == whole
