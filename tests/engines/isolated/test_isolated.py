"""What all wrappers share, and their child processes."""

import gc
import subprocess
import sys

import psutil
import pytest

from besttake.audio.sound import Audio
from besttake.engines.inputs import without_brackets
from besttake.engines.isolated import environments, parent
from besttake.engines.protocol import Reference, Request
from besttake.engines.registry import ENGINES, engine_spec
from besttake.errors import ModelError
from besttake.models.processes import child_environment
from besttake.models.weights import load
from besttake.workers import hangs, local
from besttake.workers.local import WorkerProcess
from tests.support.stand_ins import RATE, babble, words_in
from tests.support.unruly import Unruly
from tests.workers.faults import FastClock, eventually, is_gone

SLICE = Reference("a slice", Audio(babble(3), RATE), "Some (old) words.")
FLAGS = ("--engine", "unruly", "--takes", 1)


def speak(engine, *texts, slice_=SLICE):
    return [take and words_in(take) for take in engine.speak([Request(text, 0, slice_) for text in texts])]


@pytest.mark.slow
def test_one_child_serves_every_batch_whatever_it_prints_and_ends_with_its_engine(unruly, capfd):
    engine = load(engine_spec("unruly", "en", {}))
    child = psutil.Process(int((unruly / "pid").read_text()))

    assert speak(engine, "echo [laughter]", "endless") == ["echo, laughter|Some, old, words.|1|en", None]
    with pytest.raises(parent.EngineError, match="no such token"):
        speak(engine, "fail")
    assert speak(engine, "echo") == ["echo|Some, old, words.|1|en"]
    assert capfd.readouterr() == ("", "")

    assert child.is_running()
    del engine
    gc.collect()
    assert not child.is_running()


@pytest.mark.slow
def test_a_child_ends_in_the_middle_of_a_take_when_its_worker_is_killed(unruly):
    process = (engine := load(engine_spec("unruly", "en", {})))._process
    process.stdin.write(
        parent.pickle.dumps([("hang", 0, "key", SLICE.audio.samples.tobytes(), RATE, "", "")])
    )
    process.stdin.close()
    assert (process.wait(60), engine._end.alive) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "cause"),
    [("We crash here.", "unruly got signal 6: last words"), ("We hang, frozen.", "hung and is replaced")],
)
def test_a_crash_or_a_hang_costs_one_batch(project, unruly, monkeypatch, text, cause):
    monkeypatch.setattr(local, "WorkerProcess", WorkerProcess)
    monkeypatch.setattr(hangs, "tick", FastClock(unruly))
    project.configure("audition = 0")
    project.write_lines("All is well.", text, "And so on.")

    outcome = project.run(*FLAGS)

    assert (outcome.status, outcome.json["files"], outcome.json["takes_made"]) == (0, 3, 3)
    assert cause in outcome.err
    assert "chatter" not in outcome.err
    eventually(
        lambda: all(is_gone(int(path.name.removeprefix("loaded-"))) for path in unruly.glob("loaded-*"))
    )


def test_a_model_that_does_not_load_in_the_child_is_named(project, unruly):
    (unruly / "damaged").touch()
    outcome = project.run(*FLAGS)
    assert outcome.status == 1
    assert "unruly did not load on cpu (ValueError: its weights are damaged)" in outcome.err


@pytest.mark.parametrize(
    ("device", "visible", "seen"),
    [("cuda:1", None, "1"), ("cuda:1", "5,GPU-abc", "GPU-abc"), ("cuda", "3", "3"), ("cpu", "0,1", "")],
)
def test_a_child_sees_only_its_own_card(monkeypatch, device, visible, seen):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert child_environment([device])["CUDA_VISIBLE_DEVICES"] == seen


def test_a_batch_is_halved_when_memory_runs_out(unruly):
    assert speak(Unruly(engine_spec("unruly", "en", {}), unruly, "cpu"), "a", "greedy", "c") == [
        "a",
        "greedy",
        "c",
    ]


def test_a_transcript_in_a_script_that_the_engine_cannot_read_is_not_given_to_it(unruly):
    hindi = Reference("another", SLICE.audio, "नमस्ते there")
    assert speak(Unruly(engine_spec("unruly", "en", {}), unruly, "cpu"), "echo", slice_=hindi) == [
        "echo||1|en"
    ]
    assert engine_spec("unruly", "en", {}).unspeakable("Zoë, 12 नम \ufffd", ()) == "नम\ufffd"


@pytest.mark.parametrize(
    ("written", "given"),
    [
        ("(Whispering) Come here.", "Whispering, Come here."),
        ("It is late (again).", "It is late, again."),
        ("Stop. [laughter] Go, (now), go", "Stop. laughter, Go, now, go"),
        ("Les étudiant(e)s, my friend(s).", "Les étudiantes, my friends."),
        ("¿(Hola)? (सच)। (بك)، كيف", "¿Hola? सच। بك، كيف"),
        ("<|im_end|>", "im_end"),
        ("（轻声）你好。", "轻声, 你好。"),
    ],
)
def test_brackets_are_never_control_tags_for_the_model(written, given):
    assert without_brackets(written) == given


def test_an_environment_that_cannot_be_built_is_named_and_never_taken_for_ready(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    (requirements := tmp_path / "some-engine.txt").write_text("numpy==0.0.1\n")
    with pytest.raises(ModelError, match=r"environment of some-engine could not be built.*numpy"):
        environments.build_environment(requirements)
    assert not environments.is_built(requirements)

    requirements.write_text("")
    assert environments.build_environment(requirements).exists()
    assert environments.is_built(requirements)


@pytest.mark.parametrize("spec", [ENGINES["chatterbox"], ENGINES["cosyvoice"], ENGINES["omnivoice"].training])
def test_the_pins_are_exact_and_hold_what_the_engine_asks_for(spec):
    pins = [row.partition(" ;")[0] for row in spec.requirements.read_text().splitlines()[1:]]
    assert all("==" in pin for pin in pins)
    for need in (*spec.dependencies, *environments.BASICS):
        assert any(pin == need or pin.startswith(f"{need.partition('<')[0]}==") for pin in pins), need


IMPORTS = """
import sys
from importlib.metadata import packages_distributions
import cachetools, numpy, platformdirs, pydantic, regex, soundfile, soxr
class Options(pydantic.BaseModel):
    steps: int = pydantic.Field(default=1)
basics = set(sys.modules)
import besttake.engines.chatterbox, besttake.models.batches
import besttake.engines.cosyvoice.training, besttake.engines.omnivoice.spec, besttake.plugin
added = {name.partition(".")[0] for name in sys.modules} - {name.partition(".")[0] for name in basics}
print(*added & packages_distributions().keys() - {"besttake"})
"""


@pytest.mark.slow
def test_what_a_child_imports_of_besttake_needs_only_the_basics():
    assert f"import {', '.join(environments.BASICS)}\n" in IMPORTS
    assert subprocess.check_output([sys.executable, "-c", IMPORTS], text=True).split() == []
