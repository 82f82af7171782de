"""`say`: one sound, in a file or down a pipe."""

import io
import os
import signal
import wave
from pathlib import Path

import mutagen
import numpy as np
import pytest
import soundfile

from besttake.audio.sound import Audio
from tests.conftest import LINES
from tests.support.processes import start
from tests.support.stand_ins import RATE, as_asked, words_in

SAY = "say", "--job", "job.toml", "--voice", "voices/ann.wav"


@pytest.mark.slow
def test_says_at_the_same_time_each_put_only_a_wav_on_standard_output(project):
    processes = {text: start(*SAY, "--out", "-") for text in LINES[:2]}
    for text, process in processes.items():
        process.stdin.write(f"{text}\n".encode())
        process.stdin.flush()
    for text, process in processes.items():
        out, err = process.communicate(timeout=120)
        assert process.returncode == 0 and b"chatter" in err
        with wave.open(io.BytesIO(out)) as file:
            assert (file.getnchannels(), file.getsampwidth()) == (1, 2)
        assert int.from_bytes(out[4:8], "little") == len(out) - 8
        assert words_in(Audio(*soundfile.read(io.BytesIO(out)))) == text


def test_a_second_say_skips_the_audition_and_the_cache_holds_nothing_that_was_said(
    project, stand_ins, auditions
):
    project.say("The password is swordfish.", "--out", "one.wav")
    assert len({request.spoken for request in stand_ins.requests}) > 1
    Path("voices/ann.wav").rename("renamed.wav")
    stand_ins.forget()

    project.cli(*SAY[:-1], "renamed.wav", "The password is swordfish.", "--out", "two.wav")

    assert [request.spoken for request in stand_ins.requests] == ["The password is swordfish."] * 4
    assert Path("one.wav").read_bytes() == Path("two.wav").read_bytes()
    (memory,) = auditions.iterdir()
    assert b"swordfish" not in memory.read_bytes() and not project.out.exists()


def test_a_damaged_cache_costs_only_an_audition(project, auditions):
    project.say("Hello there.", "--out", "one.wav")
    next(auditions.iterdir()).write_bytes(b"not a database")
    assert project.say("Hello there.", "--out", "two.wav").status == 0
    assert Path("one.wav").read_bytes() == Path("two.wav").read_bytes()


def test_say_joins_several_lines(project, auditions):
    project.say("Hello there.", "--out", "first.wav")
    assert "warning" not in project.say("Go home.\n* * *\n\nStay here.", "--out", "new/folder/said.flac").err
    assert words_in(Audio(*soundfile.read("new/folder/said.flac"))) == "Go home. Stay here."


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "ogg"])
def test_what_say_writes_is_tagged_as_synthetic(project, auditions, suffix):
    project.say("Hello there.", "--out", f"said.{suffix}")
    tags = (
        soundfile.SoundFile("said.wav").comment
        if suffix == "wav"
        else mutagen.File(f"said.{suffix}").pprint()
    )
    assert "Synthetic speech" in tags


@pytest.mark.parametrize(
    ("text", "out", "words"),
    [
        ("...", "a.wav", "nothing to say"),
        ("Hello.", "a.m4a", ".m4a"),
        ("Hello.", "voices/ann.wav", "own recording"),
        ("Hello.", "new/", "no file can be written"),
        ("Hello.", "voices", "no file can be written"),
        ("Hello.", "job.toml/a.wav", "no file can be written"),
        ("A word. " * 20_000, "a.wav", "over an hour"),
    ],
    ids=range(7),
)
def test_say_refuses_before_any_work(project, stand_ins, text, out, words):
    project.say(text, "--out", out).assert_refused(words)
    assert stand_ins.loads == []


def test_a_second_voice_is_refused_and_not_dropped(project):
    project.say("Hello.", "--out", "a.wav", "--voices", "voices/ann.wav").assert_refused("takes one")


def test_a_failed_say_leaves_the_old_file(project, stand_ins, auditions):
    Path("a.wav").write_text("old")
    stand_ins.perform = lambda request: as_asked(request, stretch=9)
    assert project.say("Hello there.", "--out", "a.wav", "--replace").status == 1
    assert Path("a.wav").read_text() == "old"


SENTENCES = (
    "The tide came in early today.",
    "All the boats were late again.",
    "Nobody on the quay seemed to mind.",
)
HOLD_THE_SECOND = """
from pathlib import Path
quick = perform
def perform(request):
    while "boats were late" in request.spoken and not Path("go").exists():
        time.sleep(0.02)
    return quick(request)
"""


@pytest.mark.parametrize("out", ["-", "fifo"])
@pytest.mark.slow
def test_sound_flows_once_the_first_sentence_is_chosen(project, auditions, out):
    os.mkfifo("fifo")
    process = start(*SAY, " ".join(SENTENCES), "--out", out, before=HOLD_THE_SECOND)
    with Path("fifo").open("rb") if out == "fifo" else process.stdout as pipe:
        first = pipe.read(RATE)
        assert words_in(Audio(*soundfile.read(io.BytesIO(first)))) == SENTENCES[0]
        assert process.poll() is None
        Path("go").touch()
        piped = first + pipe.read()
    assert process.wait(60) == 0

    project.say(" ".join(SENTENCES), "--out", "whole.wav")
    assert np.array_equal(soundfile.read(io.BytesIO(piped))[0], soundfile.read("whole.wav")[0])
    with wave.open(io.BytesIO(piped)) as file:
        assert len(file.readframes(1 << 24)) == 2 * soundfile.info("whole.wav").frames


@pytest.mark.parametrize("mode", ["wb", "ab"])
@pytest.mark.slow
def test_standard_output_that_is_a_file_gets_a_sound_header(project, auditions, mode):
    with Path("redirected.wav").open(mode) as file:
        assert start(*SAY, " ".join(SENTENCES), "--out", "-", stdout=file).wait(120) == 0
    project.say(" ".join(SENTENCES), "--out", "whole.wav")
    assert np.array_equal(soundfile.read("redirected.wav")[0], soundfile.read("whole.wav")[0])
    assert (Path("redirected.wav").read_bytes() == Path("whole.wav").read_bytes()) == (mode == "wb")
    assert project.say("Again.", "--out", "redirected.wav").status == 0


@pytest.mark.slow
def test_a_player_that_quits_ends_say_quietly(project):
    process = start(*SAY, " ".join(SENTENCES * 9), "--out", "-")
    assert process.stdout.read(4) == b"RIFF"
    process.stdout.close()
    assert process.wait(60) == 141 and b"Traceback" not in process.stderr.read()


@pytest.mark.slow
def test_ctrl_c_ends_a_say_whose_player_is_not_reading(project):
    process = start(*SAY, " ".join(SENTENCES * 9), "--out", "-")
    next(row for row in process.stderr if b"s of speech" in row)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130 and process.stderr.read() == b""


def test_json_describes_the_whole_and_each_sentence(project, auditions):
    text = f"Oh. {SENTENCES[0]} {SENTENCES[1]}\n\n{SENTENCES[2]} No."
    said = project.say(text, "--out", "a.wav", "--json").json
    assert [(each["line"], each["heard"]) for each in said["sentences"]] == [
        (1, f"Oh. {SENTENCES[0]}"),
        (1, SENTENCES[1]),
        (2, f"{SENTENCES[2]} No."),
    ]
    assert said["text"] == said["heard"] == words_in(Audio(*soundfile.read(said["path"])))
    assert (said["cer"], said["flags"], said["voice"]) == (0, "", "ann") and said["takes_made"] >= 3
    assert said["seconds"] == pytest.approx(soundfile.info("a.wav").duration, abs=1e-3)
    project.say(text, "--out", "-", "--json").assert_refused("share standard output")


def test_a_flagged_sentence_is_shown_with_what_was_heard(project, stand_ins, auditions):
    wrong = "Some goats ate a gate in Spain."
    stand_ins.perform = lambda request: as_asked(request, wrong if request.spoken == SENTENCES[2] else None)
    outcome = project.say(f"{SENTENCES[0]}\n{SENTENCES[1]} {SENTENCES[2]}", "--out", "a.wav", "--json")
    assert f'line 2 in ann: misheard. "{SENTENCES[2]}" was heard as "{wrong}"' in outcome.err
    assert outcome.json["flags"] == "misheard" and outcome.json["heard"].endswith(wrong)


def test_a_lexicon_entry_is_not_cut_at_its_full_stop(project, stand_ins, auditions):
    Path("lexicon.txt").write_text("Wow! Signal = wow signal\n")
    project.say(
        "We all talked about the Wow! Signal that night in the bar.",
        "--out",
        "a.wav",
        "--lexicon",
        "lexicon.txt",
    )
    assert "the wow signal that" in words_in(Audio(*soundfile.read("a.wav")))
