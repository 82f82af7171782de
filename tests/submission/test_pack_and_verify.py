import shutil
import time
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from besttake.submission import verify as verify_module
from tests.conftest import LINES
from tests.support.finished_runs import copy_finished_run
from tests.support.stand_ins import as_asked, press_ctrl_c

NAMES = [f"en_00{line}_ann.wav" for line in (1, 2, 3)]


@pytest.fixture
def finished(project, tmp_path_factory):
    copy_finished_run(project, tmp_path_factory, "submission", "--takes", 1)
    return project


def verify(project, path):
    outcome = project.cli(
        "verify", path, "--text", "lines.txt", "--voices", "voices", "--language", "en", "--json"
    )
    assert outcome.status == bool(outcome.objects)
    return {(finding["kind"], finding["file"]) for finding in outcome.objects}


def test_a_pack_holds_the_runs_wavs_alone_and_verifies(finished, cli):
    Path("out/en/en_009_mine.wav").write_text("stray")

    assert cli("pack", "out", "--team", "ours").out.strip() == str(Path("out/ours_en.zip"))

    with zipfile.ZipFile("out/ours_en.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == {
            name: Path("out/en", name).read_bytes() for name in NAMES
        }
    assert not verify(finished, "out/ours_en.zip")
    first = Path("out/ours_en.zip").read_bytes()
    assert cli("pack", "out", "--team", "ours").status == 0
    assert Path("out/ours_en.zip").read_bytes() == first


def test_pack_refuses_what_is_not_a_complete_submission(finished, cli, stand_ins):
    cli("pack", "voices", "--team", "ours").assert_refused("not the output folder")
    cli("pack", "out", "--team", "../up").assert_refused("--team")
    Path("out/theirs_en.zip").write_text("precious")
    cli("pack", "out", "--team", "theirs").assert_refused("in the way")

    Path("out/en", NAMES[0]).write_text("damaged")
    assert "changed since the run" in cli("pack", "out", "--team", "ours").err

    finished.write_lines(LINES[0], "* * *")
    finished.run("--takes", 1, "--replace")
    assert "en_002_ann.wav" in cli("pack", "out", "--team", "ours").err
    assert not Path("out/ours_en.zip").exists()
    assert cli("pack", "out", "--team", "ours", "--allow-missing").status == 0


@pytest.mark.parametrize("lines", [LINES[:2], LINES[::-1], [*LINES, "One more."]])
def test_a_zip_lasts_only_while_it_matches_the_run(project, cli, lines):
    project.run("--takes", 1)
    cli("pack", "out", "--team", "ours")
    Path("out/en", NAMES[0]).unlink()
    project.run("--takes", 1)
    assert Path("out/ours_en.zip").exists()

    project.write_lines(*lines)
    assert "ours_en.zip is out of date" in project.run("--takes", 1).err
    assert not Path("out/ours_en.zip").exists()


def test_verify_names_a_language_that_the_run_lacks(finished, cli):
    flags = ("--text", "lines.txt", "--voices", "voices", "--language", "fr")
    cli("verify", "out", *flags).assert_refused("no files in fr")


def test_a_run_stopped_between_old_and_new_files_cannot_be_packed(finished, cli, stand_ins):
    finished.configure("[engines.stand-in]\nbatch = 1")
    finished.write_lines(LINES[1], "Something new.")
    first = finished.out / "en/en_001_ann.wav"
    old, deadline = first.read_bytes(), time.monotonic() + 30

    def interrupt_once_the_first_file_is_new(request):
        while (
            request.spoken == "Something new." and first.read_bytes() == old and time.monotonic() < deadline
        ):
            time.sleep(0.01)
        return (press_ctrl_c if request.spoken == "Something new." else as_asked)(request)

    stand_ins.perform = interrupt_once_the_first_file_is_new
    assert finished.run("--takes", 1, "--replace").status == 130
    cli("pack", "out", "--team", "ours").assert_refused("has not finished")


def cut_in_half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize(
    ("damage", "kind", "name"),
    [
        (Path.unlink, "missing", NAMES[1]),
        (lambda path: path.with_name("notes.txt").touch(), "extra", "notes.txt"),
        (lambda path: shutil.copy(path, path.with_name("en_004_ann.wav")), "extra", "en_004_ann.wav"),
        (lambda path: path.rename(path.with_name("EN_2_ann.WAV")), "misnamed", "EN_2_ann.WAV"),
        (lambda path: shutil.copy(path, path.with_name("en_02_ann.wav")), "duplicate", "en_02_ann.wav"),
        (lambda path: shutil.copy(path.with_name(NAMES[0]), path), "duplicate", NAMES[1]),
        (lambda path: path.write_text("not audio"), "unreadable", NAMES[1]),
        (cut_in_half, "unreadable", NAMES[1]),
        (
            lambda path: soundfile.write(path, soundfile.read(path)[0], 8000, format="FLAC"),
            "unreadable",
            NAMES[1],
        ),
        (lambda path: soundfile.write(path, np.zeros(8000), 8000), "silent", NAMES[1]),
        (lambda path: soundfile.write(path, np.zeros(0), 8000), "silent", NAMES[1]),
    ],
)
def test_verify_finds_just_the_fault_in_a_folder_and_in_a_zip(finished, damage, kind, name):
    damage(Path("out/en", NAMES[1]))
    for submission in ("out", shutil.make_archive("theirs", "zip", "out/en")):
        assert verify(finished, submission) == {(kind, name)}


def test_a_zip_of_the_folder_rather_than_its_files_is_misnamed(finished):
    assert verify(finished, shutil.make_archive("theirs", "zip", "out", "en")) == {
        ("misnamed", f"en/{name}") for name in NAMES
    }


def test_a_name_twice_in_a_zip_is_a_duplicate(finished):
    with zipfile.ZipFile("twice.zip", "w") as archive, pytest.warns(UserWarning, match="Duplicate"):
        for name in [*NAMES, NAMES[0]]:
            archive.write(Path("out/en", name), name)
    assert verify(finished, "twice.zip") == {("duplicate", NAMES[0])}


def test_a_repeated_line_may_repeat_its_audio(project):
    project.write_lines("I have 2 cats.", "I have two cats.", "I have 2 cats.")
    project.run("--takes", 1)
    assert not verify(project, "out")


def test_a_damaged_file_in_a_zip_is_unreadable_and_the_rest_are_checked_for_the_watermark(
    finished, cli, monkeypatch
):
    finds_none = SimpleNamespace(strength=lambda audio: 0.0)
    spec = SimpleNamespace(files=(), name="none", load=lambda weights, device: finds_none)
    monkeypatch.setattr(verify_module, "watermark_model", lambda: SimpleNamespace(spec=spec))
    with zipfile.ZipFile("theirs.zip", "w") as archive:
        for name in NAMES[:2]:
            archive.write(Path("out/en", name), name)
    Path("theirs.zip").write_bytes(Path("theirs.zip").read_bytes().replace(b"RIFF", b"riff", 1))

    findings = cli("verify", "theirs.zip", "--watermark", "--json").objects

    assert [(each["kind"], each["file"]) for each in findings] == [
        ("unreadable", NAMES[0]),
        ("unmarked", NAMES[1]),
    ]
