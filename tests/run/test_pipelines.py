"""Pipes, signals and the Python calls."""

import asyncio
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from functools import partial, partialmethod
from pathlib import Path

import pytest
import soundfile

import besttake
from besttake.audio.sound import Audio
from besttake.run.events import LineFinished
from tests.support.processes import ROOT, run_script, start
from tests.support.stand_ins import words_in


def test_a_runs_files_are_tagged_and_a_real_voices_slices_are_not(project):
    project.run()
    project.cli("slice", "voices/ann.wav", "--out", "slices")
    made = [*project.out.glob("en/*"), *project.out.rglob("*.flac")]
    assert {soundfile.SoundFile(path).comment for path in made} == {"Synthetic speech, made with besttake"}
    assert {soundfile.SoundFile(path).comment for path in Path("slices").glob("*.wav")} == {""}


def many_lines(project):
    project.write_lines(*(f"Boat {number} is late." for number in range(60)))
    return "run", "job.toml", "--takes", "2", "--stream"


@pytest.mark.slow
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
@pytest.mark.slow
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
@pytest.mark.slow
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


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
@pytest.mark.slow
def test_the_documented_shell_scripts_run(project):
    scripts = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/pipelines.md").read_text("utf-8"), re.DOTALL)
    Path("voices/ann.wav").rename("me.wav")
    texts = 'She said "go" at $HOME.', "-Not an option."
    Path("prompts.tsv").write_text(f"one\t{texts[0]}\ntwo\t{texts[1]}\n")

    loop, through_jq, conversation = done = [run_script(script) for script in scripts]

    assert [each.returncode for each in done] == [0, 0, 0], [each.stderr for each in done]
    said = [words_in(Audio(*soundfile.read(f"{name}.wav"))) for name in ("one", "two")]
    assert loop.stdout.splitlines() == said and "go" in said[0] and "Not an option" in said[1]
    assert through_jq.stdout.split() == ["said/en/one.wav", "said/en/two.wav"]
    answers = [words_in(Audio(*soundfile.read(path))) for path in conversation.stdout.split()]
    assert answers == ["Good morning.", "Good night."] and Path("chat/report.html").exists()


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
