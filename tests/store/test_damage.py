"""A damaged store: each is named, and a repeated run fixes it without losing work."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from besttake.store.database import open_store
from besttake.store.rebuild import PAGE_BYTES
from tests.conftest import LINES
from tests.support.finished_runs import copy_finished_run
from tests.support.stand_ins import StandInJudge, as_asked

STORE, PINS = Path("out/store/store.sqlite"), Path("out/store/pins.json")
PACK = "pack", "out", "--team", "us"


def sql(*statements):
    with closing(sqlite3.connect(STORE)) as database, database:
        database.execute("PRAGMA ignore_check_constraints = 1")
        return [database.execute(statement).fetchall() for statement in statements][-1]


def cut(size):
    return lambda: STORE.write_bytes(STORE.read_bytes()[:size])


def overwrite(start, size):
    def damage():
        with STORE.open("r+b") as file:
            file.seek(start)
            file.write(random.Random(start).randbytes(size))

    return damage


def set_aside():
    return {path.name for path in Path("out/store").glob("replaced/*/*")}


def everything():
    return {
        path: path.read_bytes()
        for path in Path("out").rglob("*")
        if path.is_file() and "besttake." not in path.name
    }


@pytest.fixture
def finished(project, tmp_path_factory):
    copy_finished_run(project, tmp_path_factory, "three-takes", "--takes", 3)
    project.again = lambda: project.run("--takes", 3)
    return project


DAMAGES = {
    **{f"cut to {size}": cut(size) for size in (0, 100, 5 * PAGE_BYTES, -PAGE_BYTES, -10)},
    "header": overwrite(0, 100),
    "format": overwrite(60, 4),
    "schema": overwrite(PAGE_BYTES - 300, 40),
    **{f"page {page + 1}": overwrite(page * PAGE_BYTES, PAGE_BYTES) for page in (1, 2, 5, 7, 10, 11)},
    "a line's record": lambda: sql("UPDATE records SET record = substr(record, 1, 90)"),
    "a lost record": lambda: sql("DELETE FROM records"),
    "a table": lambda: sql("DROP TABLE fates"),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.slow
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
    assert outcome.json["takes_made"] == 0 and set_aside() <= {"run.json"}
    assert "was rebuilt" in outcome.err
    assert [path.read_bytes() for path in Path("out/store/damaged").glob("*/store.sqlite")] == [
        damaged[STORE]
    ]
    assert cli(*PACK).status == cli("prune", "out").status == 0
    assert finished.files() | finished.files("*.zip") == files
    assert "warning" not in finished.again().err


@pytest.mark.parametrize(
    "cells", ["takes SET flag = 'x'", "takes SET seconds = 'long'", "verdicts SET value = 7"]
)
def test_a_garbled_row_is_found_by_sqlites_check_and_the_finished_lines_are_saved(finished, stand_ins, cells):
    files = finished.files()
    sql(f"UPDATE {cells}")
    assert "finished lines: 3" in finished.again().err and not stand_ins.loads
    assert finished.run("--takes", 3, "--replace").json["takes_made"] == 0 and finished.files() == files


def test_a_pin_comes_back_from_its_line_if_its_file_is_damaged(finished, cli):
    loser = next(row for row in finished.table("takes") if row["line"] == "1" and row["kept"] == "0")
    cli("retake", "out", "--line", 1, "--pick", loser["reading"])
    files = finished.files("en/en_001*")
    PINS.write_bytes(PINS.read_bytes()[:40])
    assert finished.run("--takes", 3, "--seed", 1).status == 0 and finished.files("en/en_001*") == files


def test_the_log_that_a_kill_left_is_read_and_not_changed_by_a_reader(tmp_path):
    with open_store(tmp_path / "live") as store:
        store.takes.add_verdicts("judge", {"subject": b"\1"})
        killed = shutil.copytree(tmp_path / "live", tmp_path / "killed")
    before = {path: path.read_bytes() for path in killed.glob("store/store.*")}
    with open_store(killed, read_only=True) as store:
        assert store.takes.verdict("judge", "subject") == b"\1"
    assert len(before) == 2 and {path: path.read_bytes() for path in killed.glob("store/store.*")} == before


def test_an_unfinished_runs_takes_come_back_from_their_files_with_their_flags(project, stand_ins, cli):
    stand_ins.perform = lambda request: as_asked(request, tail_s=0.3 * (request.seed % 2))
    project.run()
    takes, files = sql("SELECT * FROM takes"), project.files()
    assert {flag for _, flag, _, _ in takes} == {None, "abrupt_end"}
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
    assert edited.read_bytes() == edit and Path("out/en/en_002_ann.wav").exists()


def test_prune_spares_a_winner_whose_row_says_it_was_not_kept(finished, cli):
    sql("UPDATE fates SET kept = 0")
    assert cli("prune", "out").status == 0
    assert len(list(Path("out/store/takes").glob("*/*"))) == len(LINES)


def test_a_judge_that_gives_odd_verdicts_is_not_asked_for_ever(project, monkeypatch):
    monkeypatch.setattr(StandInJudge, "embed", lambda self, clips: [np.full(2, 0.5)] * len(clips))
    assert project.run("--takes", 1).status == 0


def test_a_books_damaged_store_costs_only_the_encoding(project):
    Path("mill.txt").write_text(f"Chapter 1\n\n{LINES[0]}")
    project.book("mill.txt", "--takes", 1)
    files = project.files() | project.files("*.m4b")
    cut(0)()
    assert project.book("mill.txt", "--takes", 1, "--json").json["takes_made"] == 0
    assert project.files() | project.files("*.m4b") == files and set_aside() == {"run.json"}


def test_no_command_reads_back_the_tables_the_report_or_run_json(finished, cli):
    files = finished.files() | finished.files("report.html") | finished.files("run.json")
    for name in files.keys() - finished.files("en/*").keys():
        Path("out", name).write_text("garbled")
    for command in (PACK, ("distill", "out", "--out", "set", "--min-score", 0), ("report", "out")):
        assert cli(*command).status == 0
    assert finished.again().json["takes_made"] == 0
    assert finished.files() | finished.files("report.html") | finished.files("run.json") == files
