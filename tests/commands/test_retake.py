import shutil
from pathlib import Path

import pytest
import soundfile

from besttake.audio.sound import Audio
from tests.conftest import LINES
from tests.support.stand_ins import as_asked, press_ctrl_c, words_in, write_voice

SECOND = "en/en_002_ann.wav"


@pytest.fixture
def retake(project):
    return lambda *flags: project.cli("retake", "out", "--json", *flags)


def takes_of(project, line):
    return [row for row in project.table("takes") if row["line"] == str(line)]


def pin_the_worst(project, retake):
    project.run()
    worst = min(takes_of(project, 2), key=lambda row: float(row["similarity"]))
    assert retake("--line", 2, "--pick", worst["reading"]).json["takes_made"] == 0
    return worst


def test_more_takes_are_made_of_that_line_alone_and_later_runs_keep_them(project, stand_ins, retake):
    project.run()
    stand_ins.forget()

    assert retake("--line", 2).json["takes_made"] == 8
    assert retake("--line", 2, "--takes", 3).json["takes_made"] == 3

    assert {request.spoken for request in stand_ins.requests} == {LINES[1]}
    assert [row["takes"] for row in project.table("lines")] == ["8", "19", "8"]
    after = project.files()
    assert project.run().json["takes_made"] == 0 and project.files() == after


def test_flagged_lines_are_fixed_and_their_files_rebuilt(project, stand_ins, retake):
    stand_ins.perform = lambda request: as_asked(
        request, "Wee walk tome" if request.spoken == LINES[1] else None
    )
    assert project.run().json["flagged"] == 1
    stand_ins.perform = as_asked

    outcome = retake("--flagged").json

    assert (outcome["takes_made"], outcome["flagged"]) == (8, 0)
    assert words_in(Audio(*soundfile.read(project.out / SECOND))) == LINES[1]
    assert "Wee walk" not in project.table("lines")[1]["heard"]
    assert retake("--flagged").json["takes_made"] == 0


def test_an_interrupted_retake_is_repeated_without_doubling(project, stand_ins, retake):
    project.run()
    stand_ins.perform = press_ctrl_c
    assert retake("--line", 1, "--takes", 1).status == 130
    stand_ins.perform = as_asked
    retake("--line", 1, "--takes", 1)
    assert len(takes_of(project, 1)) == 9


@pytest.mark.parametrize(
    "flags", [(), ("--takes", 2), ("--seed", 5), ("--exhaustive",), ("--slice-length", 6), ("--weight", 1)]
)
@pytest.mark.slow
def test_a_pin_outlasts_later_runs_whatever_their_settings(project, retake, flags):
    worst = pin_the_worst(project, retake)
    pinned = project.files(SECOND)
    project.cli("prune", "out")

    assert project.run(*flags).status == 0

    assert project.files(SECOND) == pinned
    assert [row["seed"] for row in takes_of(project, 2) if row["kept"] == "1"] == [worst["seed"]]
    assert [row["pinned"] for row in project.table("lines")] == ["0", "1", "0"]


def test_a_pin_follows_its_line_and_can_be_undone(project, retake):
    project.run()
    chosen = project.files(SECOND)[SECOND]
    pin_the_worst(project, retake)
    pinned = project.files(SECOND)[SECOND]
    project.write_lines(LINES[1], LINES[0])
    project.run()
    assert (project.out / "en/en_001_ann.wav").read_bytes() == pinned != chosen
    retake("--line", 1, "--unpin")
    assert (project.out / "en/en_001_ann.wav").read_bytes() == chosen


def test_a_pruned_take_can_be_picked_and_a_pinned_line_is_not_flagged(project, stand_ins, retake):
    stand_ins.perform = lambda request: as_asked(
        request, "Wee walk tome" if request.spoken == LINES[1] else None
    )
    project.run()
    loser = next(row for row in takes_of(project, 2) if row["kept"] == "0")
    project.cli("prune", "out")
    outcome = retake("--line", 2, "--pick", loser["reading"]).json
    assert (outcome["takes_made"], outcome["flagged"]) == (1, 0)
    assert project.table("lines")[1]["similarity"] == loser["similarity"]


def test_a_pin_whose_audio_is_lost_is_reported(project, retake):
    pin_the_worst(project, retake)
    shutil.rmtree("out/store/takes")
    assert "lines.txt:2: its pinned take is lost" in project.run("--seed", 1).err


def test_a_retake_finds_its_job_from_anywhere_and_after_a_move(project, tmp_path, monkeypatch):
    project.run("--takes", 2)
    Path("elsewhere").mkdir()
    for name in ("out", "voices", "lines.txt"):
        Path(name).rename(f"elsewhere/{name}")
    monkeypatch.chdir(tmp_path.parent)
    folder = tmp_path / "elsewhere" / "out"
    assert project.cli("retake", folder, "--line", 1, "--takes", 1, "--json").json["takes_made"] == 1
    folder = folder.rename(tmp_path / "alone")
    assert project.cli("retake", folder, "--line", 1, "--takes", 1, "--json").json["takes_made"] == 1
    shutil.rmtree(tmp_path / "elsewhere" / "voices")
    project.cli("retake", folder, "--line", 1).assert_refused("voice", "gone")


def test_bad_requests_change_nothing(project, retake):
    write_voice(Path("voices/bo.wav"), pitch=300)
    retake("--line", 1).assert_refused("not the output folder")
    project.run("--takes", 2)
    before = project.files()
    retake().assert_refused("--line", "--flagged")
    retake("--line", 4).assert_refused("no line 4")
    retake("--line", 1, "--voice", "cy").assert_refused("no line 1 in cy")
    retake("--line", 1, "--pick", 1).assert_refused("names 2", "--voice")
    retake("--line", 1, "--voice", "bo", "--pick", 9).assert_refused("no usable take 9", "1, 2")
    retake("--line", 1, "--pick", 1, "--unpin").assert_refused("contradict")
    assert project.files() == before
