"""Commands that write where the user points leave other people's files alone."""

from pathlib import Path

import pytest
import soundfile

from besttake.audio.encode import to_bytes
from besttake.audio.sound import SYNTHETIC
from besttake.voices.recordings import load_voice
from besttake.voices.slices import Slicing, cut_slices
from tests.support.stand_ins import RATE, as_asked, babble, write_voice


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.mp3", "a.ogg", "a"])
def test_say_replaces_only_an_empty_file_or_its_own_without_replace(project, stand_ins, auditions, name):
    path = Path(name)
    soundfile.write(path, babble(1), RATE, format=path.suffix[1:] or "WAV")
    for mine in (path.read_bytes(), SYNTHETIC.encode()):
        path.write_bytes(mine)
        project.say("Hello.", "--out", name).assert_refused("not made by besttake", "--replace")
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


def slice_without_tags(cli):
    """As earlier releases did."""
    Path("s").mkdir(exist_ok=True)
    for each in cut_slices(load_voice(Path("ann.wav")), Slicing()):
        name = f"ann_{each.start_s:08.2f}-{each.start_s + each.audio.seconds:08.2f}.wav"
        Path("s", name).write_bytes(to_bytes(each.audio, "WAV", comment=None))
    return present()


def present():
    return set(Path("s").glob("*.wav"))


@pytest.mark.parametrize("earlier", [slice_now, slice_without_tags])
@pytest.mark.parametrize("rate", [8_000, 22_050])
def test_other_settings_remove_the_old_slices_and_nothing_else(cli, earlier, rate):
    write_voice(Path("ann.wav"), rate=rate)
    edited = min(earlier(cli))
    edited.write_bytes(edited.read_bytes()[:500] + b"edit" + edited.read_bytes()[504:])
    others = slice_now(cli, voice=write_voice(Path("ann_2.wav"), pitch=150))
    others.add(write_voice(Path("s/ann_00001.00-00002.00.wav"), seconds=4))

    new = slice_now(cli, "--slice-length", 6)

    assert new and present() == new | others | {edited} and not Path("s/replaced").exists()
    cli("slice", "ann.wav", "--out", "s").assert_refused(edited.name, "--replace")
    assert edited in slice_now(cli, "--replace") and b"edit" not in edited.read_bytes()


@pytest.mark.parametrize("earlier", [slice_now, slice_without_tags])
def test_another_recording_under_the_name_replaces_the_old_slices(cli, earlier):
    write_voice(Path("ann.wav"))
    old = [path.read_bytes() for path in earlier(cli)]
    write_voice(Path("ann.wav"), seconds=16, pitch=300)

    assert slice_now(cli) == present()
    assert not {path.read_bytes() for path in present()} & set(old)
    # With no tag, nothing shows that they were not edited.
    aside = {path.read_bytes() for path in Path("s").glob("replaced/*/*")}
    assert aside == (set() if earlier is slice_now else set(old))


def test_two_recordings_slices_that_an_earlier_release_mixed_are_separated(cli):
    for seconds, pitch in ((32, 200), (11, 300)):
        write_voice(Path("ann.wav"), seconds, pitch)
        slice_without_tags(cli)
    assert slice_now(cli) == present() and list(Path("s").glob("replaced/*/*"))


def test_a_voice_of_the_same_name_from_another_folder_keeps_its_slices(cli):
    theirs = slice_now(cli, voice=write_voice(Path("theirs/ann.wav"), pitch=150))
    write_voice(Path("ann.wav"))
    assert slice_now(cli, "--slice-length", 6) | theirs == present() > theirs


def test_a_removed_slice_is_named_with_all_its_spaces(cli):
    write_voice(Path("ann.wav"))
    cli("slice", "ann.wav", "--out", "my  slices")
    first, *others = sorted(Path("my  slices").iterdir())
    outcome = cli("slice", "ann.wav", "--out", "my  slices", "--slice-length", 6)
    assert f"Removed {first} and {len(others)} more" in outcome.err
