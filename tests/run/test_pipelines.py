"""`say`, streams, signals and the Python calls."""

import asyncio
import io
import json
import os
import pty
import re
import signal
import subprocess
import sys
import wave
from functools import partial, partialmethod
from pathlib import Path

import mutagen
import pytest
import soundfile

import besttake
from besttake.audio.sound import Audio
from besttake.run.events import LineFinished
from tests.conftest import LINES
from tests.support.stand_ins import as_asked, words_in

ROOT = Path(__file__).parents[2]
WITH_A_NOISY_ENGINE = """
import time
from besttake_cli.__main__ import main
from tests.support.stand_ins import StandIns, as_asked, register

def perform(request):
    print("chatter")
    time.sleep(0.02)
    return as_asked(request)

register(StandIns(perform))
main()
"""
SAY = "say", "--job", "job.toml", "--voice", "voices/ann.wav"


def start(*arguments, env=None, **streams):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(Path("cache").resolve())}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", WITH_A_NOISY_ENGINE, *arguments]
    return subprocess.Popen(command, env=environment | (env or {}), **pipes | streams)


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


def test_a_runs_files_are_tagged_and_a_real_voices_slices_are_not(project):
    project.run()
    project.cli("slice", "voices/ann.wav", "--out", "slices")
    made = [*project.out.glob("en/*"), *project.out.rglob("*.flac")]
    assert {soundfile.SoundFile(path).comment for path in made} == {"Synthetic speech, made with besttake"}
    assert {soundfile.SoundFile(path).comment for path in Path("slices").iterdir()} == {""}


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


def test_a_failed_say_leaves_the_old_file(project, stand_ins, auditions):
    Path("a.wav").write_text("old")
    stand_ins.perform = lambda request: as_asked(request, stretch=9)
    assert project.say("Hello there.", "--out", "a.wav", "--replace").status == 1
    assert Path("a.wav").read_text() == "old"


def many_lines(project):
    project.write_lines(*(f"Boat {number} is late." for number in range(60)))
    return "run", "job.toml", "--takes", "2", "--stream"


def test_a_line_is_streamed_as_it_finishes_and_a_closed_pipe_ends_the_run_quietly(project):
    process = start(*many_lines(project))
    first = json.loads(process.stdout.readline())
    assert (first["line"], first["cer"]) == (1, 0) and soundfile.info(first["path"]).duration > 0
    assert not (project.out / "run.json").exists()

    process.stdout.close()

    assert process.wait(60) == 141
    assert not re.search(rb"(?i)error|traceback|pipe|exception", process.stderr.read())
    assert project.run("--takes", 2).json["takes_reused"] > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_streamed_lines_and_says_how_to_go_on(project, number):
    process = start(*many_lines(project))
    path = Path(json.loads(process.stdout.readline())["path"])
    written = path.read_bytes()

    process.send_signal(number)

    _, err = process.communicate(timeout=60)
    assert process.returncode == 130 and b"repeat the command to go on" in err and b"Traceback" not in err
    *lines, summary = project.run("--takes", 2, "--stream").objects
    assert [line["line"] for line in lines] == list(range(1, 61)) and summary["takes_reused"] > 0
    assert path.read_bytes() == written


@pytest.mark.parametrize("no_color", [{}, {"NO_COLOR": "1"}])
def test_a_terminal_gets_colour_unless_no_color_is_set(project, monkeypatch, no_color):
    monkeypatch.delenv("NO_COLOR", raising=False)
    ours, theirs = pty.openpty()
    process = start(
        "run", "job.toml", env={**no_color, "TERM": "xterm-256color"}, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
        while True:
            shown += terminal.read(4096)
    assert process.wait() == 0
    assert bool(re.search(rb"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]", shown)) != bool(no_color)


@pytest.mark.parametrize(
    ("typed", "offered"), [("besttake re", ["retake", "report"]), ("besttake book --sa", ["--sample"])]
)
def test_the_shell_completes_commands_and_options(typed, offered):
    words = {"_BESTTAKE_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    completed = subprocess.run(
        [sys.executable, "-m", "besttake_cli"], env=os.environ | words, capture_output=True, text=True
    )
    assert completed.stdout.split() == offered


def test_python_runs_the_same_job_even_inside_an_event_loop(project):
    project.run()
    events = []

    async def notebook():
        return besttake.render("job.toml", out="other", on_event=events.append)

    summary = asyncio.run(notebook())

    assert project.files(out="other") == project.files()
    assert [summary.out / path for path in summary.paths] == [
        e.path for e in events if isinstance(e, LineFinished)
    ]
    with pytest.raises(besttake.InputError, match="Did you mean takes"):
        besttake.render("job.toml", take=2)


def test_the_documented_python_runs(project, stand_ins, auditions, monkeypatch):
    example, in_a_session = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/pipelines.md").read_text("utf-8"), re.DOTALL
    )
    models = {"preset": "cpu", "engine": "stand-in", "speaker": "ear", "asr": "reader"}
    for name in ("render", "say"):
        monkeypatch.setattr(besttake, name, partial(getattr(besttake, name), **models), raising=False)
    monkeypatch.setattr(besttake.Session, "say", partialmethod(besttake.Session.say, **models))
    Path("voices/ann.wav").rename("me.wav")
    names = {}
    exec(example, names)
    assert names["summary"].files == 3 and words_in(names["said"].audio) == "Hello."
    stand_ins.forget()
    exec(in_a_session, names)
    assert {"Good morning.", "Good night."} <= {request.spoken for request in stand_ins.requests}
    assert stand_ins.loads.count("ear") == 1
