"""Commands that write where the user points leave other people's files alone."""

import shutil
from pathlib import Path

import pytest
import soundfile

from besttake.audio.sound import SYNTHETIC
from tests.support.stand_ins import RATE, as_asked, babble, write_voice


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a"])
@pytest.mark.slow
def test_say_replaces_only_an_empty_file_or_its_own_without_replace(project, stand_ins, auditions, name):
    path = Path(name)
    soundfile.write(path, babble(1), RATE, format=path.suffix[1:] or "WAV")
    for mine in (path.read_bytes(), SYNTHETIC.encode()):
        path.write_bytes(mine)
        project.say("Hello.", "--out", name).assert_refused("in the way", "--replace")
        assert (path.read_bytes(), stand_ins.loads) == (mine, [])
    assert project.say("Hello.", "--out", name, "--replace").status == 0
    first = path.read_bytes()
    assert project.say("Go home now.", "--out", name).status == 0 and path.read_bytes() != first
    path.write_bytes(b"")
    assert project.say("Hello.", "--out", name).status == 0 and soundfile.info(path).frames


def test_a_file_that_appears_while_say_works_is_kept_and_so_is_the_speech(project, stand_ins, auditions):
    stand_ins.perform = lambda request: Path("a.wav").write_text("mine") and as_asked(request)
    outcome = project.say("Hello.", "--out", "a.wav")
    assert outcome.status == 1 and "a-2.wav" in outcome.err
    assert Path("a.wav").read_text() == "mine" and soundfile.SoundFile("a-2.wav").comment == SYNTHETIC


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("distill out --out there --min-score 0", "README.md"),
        ("sample set --hours 1 --out there", "train.jsonl"),
        (
            "score out --text lines.txt --voices voices --language en --speaker ear --asr reader --out there",
            "score.json",
        ),
        ("doctor --engine stand-in --speaker ear --asr reader --out there", "doctor-stand-in/report.html"),
    ],
)
def test_the_other_commands_refuse_a_file_in_their_way(project, cli, command, name):
    project.run("--takes", 1)
    cli("distill", "out", "--out", "set", "--min-score", 0)
    (path := Path("there", name)).parent.mkdir(parents=True)
    path.write_text("mine")
    cli(*command.split()).assert_refused("in the way")
    assert path.read_text() == "mine"


def slice_now(cli, *flags, voice="ann.wav"):
    return {Path(each["file"]) for each in cli("slice", voice, "--out", "s", "--json", *flags).objects}


def present():
    return set(Path("s").glob("*.wav"))


def test_other_settings_remove_the_old_slices_and_nothing_else(cli):
    write_voice(Path("ann.wav"))
    edited = min(slice_now(cli))
    edited.write_bytes(edit := edited.read_bytes()[:500] + b"edit" + edited.read_bytes()[504:])
    others = slice_now(cli, voice=write_voice(Path("ann_2.wav"), pitch=150))
    others.add(write_voice(Path("s/ann_00001.00-00002.00.wav"), seconds=4))

    new = slice_now(cli, "--slice-length", 6)

    assert new and present() == new | others | {edited}
    assert edited in slice_now(cli) and [path.read_bytes() for path in Path("s").glob(".*/replaced/*/*")] == [
        edit
    ]


def test_another_recording_under_the_name_replaces_the_old_slices(cli):
    write_voice(Path("ann.wav"))
    old = {path.read_bytes() for path in slice_now(cli)}
    write_voice(Path("ann.wav"), seconds=16, pitch=300)
    assert slice_now(cli) == present() and not {path.read_bytes() for path in present()} & old


def test_a_file_in_a_slices_way_is_moved_aside_only_with_replace(cli):
    write_voice(Path("ann.wav"))
    first = min(slice_now(cli))
    shutil.rmtree("s")
    write_voice(first, seconds=4)
    cli("slice", "ann.wav", "--out", "s").assert_refused(first.name, "in the way", "--replace")
    assert first in slice_now(cli, "--replace") and len([*Path("s").glob(".*/replaced/*/*")]) == 1


def test_a_removed_slice_is_named_with_all_its_spaces(cli):
    write_voice(Path("ann.wav"))
    cli("slice", "ann.wav", "--out", "my  slices")
    first, *others = sorted(Path("my  slices").glob("*.wav"))
    outcome = cli("slice", "ann.wav", "--out", "my  slices", "--slice-length", 6)
    assert f"Removed {first} and {len(others)} more" in outcome.err
