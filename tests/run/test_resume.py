import os
from pathlib import Path

import pytest

from besttake.store.database import open_store
from tests.conftest import LINES
from tests.support.stand_ins import as_asked, press_ctrl_c, write_voice


def test_a_repeat_loads_no_model_and_changes_no_byte(project, stand_ins):
    first = project.run().json
    before = project.files() | project.files("run.json")
    stand_ins.forget()

    again = project.run().json

    assert (again["takes_made"], again["transcripts_made"], again["takes_reused"]) == (
        0,
        0,
        first["takes_made"],
    )
    assert not stand_ins.loads
    assert project.files() | project.files("run.json") == before


def test_the_same_seed_gives_the_same_files_in_any_batches_and_another_seed_does_not(project):
    project.run()
    project.configure("[engines.stand-in]\nbatch = 1")
    project.run("--out", "same")
    project.run("--out", "other", "--seed", 1)
    assert project.files(out="same") == project.files() != project.files(out="other")


def test_editing_and_inserting_lines_makes_only_their_takes(project, stand_ins):
    project.run()
    before = project.files()
    stand_ins.forget()
    project.write_lines("A new opening.", LINES[0], "The tide came early.", LINES[2])

    assert project.run().json["takes_made"] == 16

    assert {request.spoken for request in stand_ins.requests} == {"A new opening.", "The tide came early."}
    after = project.files()
    assert after["en/en_002_ann.wav"] == before["en/en_001_ann.wav"]
    assert after["en/en_004_ann.wav"] == before["en/en_003_ann.wav"]


def test_adding_a_voice_leaves_the_other_alone_and_renaming_one_makes_nothing(project):
    project.run()
    before = project.files("en/*")
    write_voice(Path("voices/al.wav"), pitch=120)

    assert project.run().json["takes_made"] == 35
    assert project.files("en/*_ann.wav") == before

    Path("voices/ann.wav").rename("voices/anna.wav")
    assert project.run().json["takes_made"] == 0
    assert not project.files("en/*_ann.wav")


def test_raising_takes_reuses_them_and_lowering_it_forgets_the_extra_ones(project):
    project.run("--takes", 3)
    with_three = project.files()

    assert project.run("--takes", 11).json["takes_made"] == 3 * 8
    assert project.run("--exhaustive").json["takes_made"] == 0
    assert project.run("--takes", 3).json["takes_made"] == 0
    assert project.files() == with_three


def test_new_weights_make_new_takes(project):
    project.run()
    assert project.run("--engine", "stand-in:second").json["takes_reused"] == 0


def test_a_repeated_line_is_made_once(project):
    project.write_lines(*[LINES[0]] * 9)
    assert project.run().json["takes_made"] == 11 + 8
    assert len(set(project.files("en/*").values())) == 1


def test_only_its_own_stale_files_are_removed(project):
    project.run()
    theirs = {"en/notes.txt": b"mine", "en/en_009_ann.wav": b"mine too", "en/en_002_ann.wav": b"my edit"}
    for name, data in theirs.items():
        (project.out / name).write_bytes(data)
    project.write_lines(LINES[0])

    assert f"Removed {Path('out/en/en_003_ann.wav')}, which" in project.run("--replace").err

    left = project.files("en/*")
    assert left.pop("en/en_001_ann.wav")
    assert left == theirs


@pytest.mark.parametrize(
    "name", ["en/en_002_ann.wav", "run.json", "metrics/lines.csv", "store/stock.csv", "en"]
)
def test_a_strangers_file_is_never_overwritten(project, stand_ins, name):
    (project.out / name).parent.mkdir(parents=True)
    (project.out / name).write_text("precious")

    project.run().assert_refused("another --out")

    assert (project.out / name).read_text() == "precious"
    assert not stand_ins.loads


def test_a_strangers_file_is_refused_by_a_dry_run_and_beside_an_earlier_run(project):
    project.run("--takes", 1)
    project.write_lines(*LINES, "One more.")
    Path("out/en/en_004_ann.wav").write_text("precious")
    project.run("--takes", 1, "--dry-run").assert_refused("en_004_ann.wav", "in the way")

    Path("new/en").mkdir(parents=True)
    Path("new/en/en_001_ann.wav").write_text("precious")
    project.run("--out", "new", "--dry-run").assert_refused("en_001_ann.wav", "in the way")


def test_an_edited_output_is_set_aside_and_not_lost(project):
    project.run("--takes", 1)
    before = project.files()
    Path("out/en/en_002_ann.wav").write_text("my edit")

    outcome = project.run("--takes", 1)

    (aside,) = project.out.glob("store/replaced/*/en_002_ann.wav")
    assert aside.read_text() == "my edit"
    assert str(aside) in outcome.err
    assert project.files() == before


def test_a_run_never_removes_its_own_input(project):
    project.write_lines(" ".join(LINES))
    project.run("--takes", 1)
    project.run("--replace", "--voices", "out/en/en_001_ann.wav").assert_refused(
        "en_001_ann.wav", "Copy it elsewhere"
    )
    assert Path("out/en/en_001_ann.wav").exists()


def test_deleted_and_damaged_files_are_made_again(project):
    project.run()
    before = project.files()
    for index, path in enumerate([*project.out.glob("store/takes/*/*"), *project.out.glob("en/*")]):
        if index % 2:
            path.unlink()
        else:
            path.write_bytes(path.read_bytes()[:200])

    assert project.run().json["takes_made"] == 3
    assert project.files() == before


def test_ctrl_c_loses_only_the_batch_in_flight(project, stand_ins):
    def interrupt_the_fifth_batch(request):
        is_due = len(stand_ins.batches) == 5 and request is stand_ins.batches[4][0]
        return (press_ctrl_c if is_due else as_asked)(request)

    stand_ins.perform = interrupt_the_fifth_batch
    outcome = project.run()
    finished = sum(map(len, stand_ins.batches[:4]))

    assert outcome.status == 130
    assert "repeat the command" in outcome.err
    assert project.run().json["takes_reused"] == finished


def test_a_second_run_on_the_folder_names_the_first(project):
    with open_store(project.out):
        outcome = project.run()
    assert outcome.status == 1
    assert f"in use by process {os.getpid()}" in outcome.err
