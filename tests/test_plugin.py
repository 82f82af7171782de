"""Engines and judges that other packages offer through entry points."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from besttake.audio.sound import Audio
from besttake.engines.isolated import environments
from besttake.engines.protocol import Reference, Request
from besttake.engines.registry import engine_spec
from besttake.engines.spec import EngineSpec
from besttake.judges.protocol import RecogniserSpec, SpeakerJudgeSpec
from besttake.judges.registry import speaker_spec
from besttake.models.weights import load
from tests.conftest import LINES, Outcome, read_table
from tests.support.stand_ins import RATE, babble, write_plugin, write_voice

PAGE = (Path(__file__).parents[1] / "docs/plugins.md").read_text(encoding="utf-8")
TOYS, WITH_WEIGHTS, WRAPPER = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def besttake(*arguments, site=""):
    """In a process of its own, with real workers."""
    path = os.pathsep.join(filter(None, (str(site), os.environ.get("PYTHONPATH"))))
    done = subprocess.run(
        [sys.executable, "-m", "besttake_cli", *arguments],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONPATH": path},
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def add_module(install_plugin):
    """Installs a package whose one module has this source."""
    names = []

    def add(name, source, **entries):
        (install_plugin(name.replace("_", "-"), **entries) / f"{name}.py").write_text(source)
        names.append(name)

    yield add
    for name in names:
        sys.modules.pop(name, None)


@pytest.mark.slow
def test_the_documented_package_runs_the_documented_job_in_worker_processes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])["project"]
    entries = {group.removeprefix("besttake."): each for group, each in project["entry-points"].items()}
    site = write_plugin(tmp_path / "site", project["name"], **entries)
    (site / "besttake_toys.py").write_text(TOYS)
    Path("lines.txt").write_text("\n".join(LINES))
    write_voice(Path("me.wav"))
    command = [*shlex.split(re.search(r"(?m)^besttake (run .*)", PAGE)[1]), "--json"]

    first, again = besttake(*command, site=site), besttake(*command, site=site)

    assert (first.status, first.json["files"]) == (0, 3), first.err
    assert "Licences: hum, spectrum, guess (unknown)." in first.err
    assert (again.status, again.json["takes_made"]) == (0, 0)
    lines = read_table("outputs/lines", "lines")
    assert {(line["engine"], line["heard"], line["flags"]) for line in lines} == {("hum", "hum", "misheard")}
    assert json.loads(Path("outputs/lines/run.json").read_bytes())["versions"]["besttake-toys"] == "1.0"
    survey = besttake("doctor", "--json", site=site).json
    roles = {model["name"]: model["role"] for model in survey["models"]}
    assert [roles["hum"], roles["spectrum"], roles["guess"]] == ["engine", "speaker", "asr"]
    assert not survey["warnings"] and not {"stand-in", "ear", "reader"} & roles.keys()


def test_the_page_describes_every_attribute_that_a_spec_can_declare():
    bases = {base for spec in (EngineSpec, SpeakerJudgeSpec, RecogniserSpec) for base in spec.__mro__}
    hints = (pair for base in bases for pair in vars(base).get("__annotations__", {}).items())
    declared = {name for name, hint in hints if "ClassVar" in str(hint)}
    assert {name for name in declared if f"`{name}`" not in PAGE} == {"is_keyed_by_name"}


def test_a_run_with_no_weights_can_be_retaken_distilled_and_changed(project, add_module):
    add_module("toys", TOYS, engines={"hum": "toys:Hum"})
    project.configure("max_cer = 100")
    assert project.run("--engine", "hum", "--takes", 1).status == 0
    assert project.cli("distill", "out", "--out", "set", "--min-score", 0).status == 0
    assert project.cli("retake", "out", "--line", 1).status == 0
    assert project.run("--replace").status == 0
    project.run("--engine", "hum:voices").assert_refused("hum lists no files")


def test_a_model_with_no_weights_has_its_own_licence_or_is_cleared_by_name(project, add_module):
    free = "from besttake.plugin import Licence\nclass Free(Hum):\n    licence = Licence('MIT', 'commercial')"
    add_module("toys", TOYS + free, engines={"hum": "toys:Hum", "free": "toys:Free"})
    project.configure("commercial = true\ncleared = ['ear', 'reader']")
    project.run("--engine", "hum").assert_refused("--commercial bars hum")
    assert "free (MIT)" in project.run("--engine", "free", "--dry-run").err
    project.configure("commercial = true\ncleared = ['ear', 'reader', 'hum']")
    assert project.run("--engine", "hum", "--dry-run").status == 0


def test_two_judges_with_no_weights_do_not_share_their_verdicts(project, add_module):
    other = "class Other(Guess):\n    def transcribe(self, clips, language): return ['buzz'] * len(clips)"
    add_module("toys", TOYS + other, judges={"guess": "toys:Guess", "other": "toys:Other"})
    for name, transcript in (("guess", "hum"), ("other", "buzz")):
        project.run("--asr", name, "--takes", 1, "--replace")
        assert {line["heard"] for line in project.table("lines")} == {transcript}


MINE_TTS = """
import numpy as np

class Model:
    load = classmethod(lambda cls, folder, device, temperature: cls())
    embed = lambda self, samples, rate: None
    say = lambda self, text, prompt, max_seconds: np.zeros(round(100 * len(text)))
"""


@pytest.mark.parametrize("is_isolated", [False, True])
@pytest.mark.slow
def test_the_documented_wrapper_speaks_here_and_in_an_environment_that_lacks_its_package(
    add_module, monkeypatch, tmp_path, is_isolated
):
    source = WRAPPER.replace("        from mine_tts import Model\n", "")
    source += "    requirements = 'mine.txt'\n" * is_isolated
    add_module("mine", source + MINE_TTS, engines={"mine": "mine:MineSpec"})
    monkeypatch.setattr(environments, "build_environment", lambda requirements: sys.executable)
    for name in ("config.json", "model.safetensors"):
        (tmp_path / name).touch()

    engine = load(engine_spec(f"mine:{tmp_path}", "fr", {}))

    (take,) = engine.speak([Request("Bonjour.", 0, Reference("key", Audio(babble(2), RATE)))])
    assert (len(take.samples), hasattr(engine, "_process")) == (800, is_isolated)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("import no_such_package", "No module named 'no_such_package'"),
        ("raise SystemExit('no GPU')", "no GPU"),
        ("def broken(:", "SyntaxError"),
        ("", "has no attribute 'Spec'"),
        ("class Spec: ...", "faulty:Spec is not a subclass of"),
    ],
)
def test_a_broken_plugin_fails_only_where_it_is_named(project, add_module, source, reason):
    add_module("faulty", source, engines={"bad": "faulty:Spec"}, judges={"worse": "faulty:Spec"})
    assert project.run("--dry-run").status == 0
    project.run("--engine", "bad").assert_refused("engine bad of the package faulty", reason)
    project.run("--asr", "worse").assert_refused("judge worse of the package faulty", reason)
    project.run("--speaker", "nobody").assert_refused(
        "Choose from: ecapa, ge2e, campplus, wespeaker, onnx, ear"
    )
    doctor = project.cli("doctor")
    assert (doctor.status, "--engine kokoro" in doctor.out) == (0, True)
    assert len(re.findall(rf"(?m)^warning: .*{re.escape(reason)}", doctor.out)) == 2


def test_doctor_survives_a_spec_that_raises(project, add_module):
    source = (
        "from besttake.plugin import EngineSpec\nclass Spec(EngineSpec): files = property(lambda _: 1 / 0)"
    )
    add_module("faulty", source, engines={"bad": "faulty:Spec"})
    assert "warning: bad, of the package faulty, fails (ZeroDivisionError" in project.cli("doctor").out


def test_a_whole_run_imports_no_plugin_that_it_does_not_name(project, add_module):
    add_module("toys", TOYS, engines={"hum": "toys:Hum"}, judges={"guess": "toys:Guess"})
    assert project.run("--takes", 1).status == 0
    assert "toys" not in sys.modules


def test_a_name_that_two_packages_offer_is_refused(project, add_module):
    add_module("toys", TOYS, engines={"stand-in": "toys:Hum"})
    project.run().assert_refused("besttake-stand-ins and toys each offer the engine stand-in")
    assert project.run("--engine", "rolling", "--dry-run").status == 0


def test_a_built_in_keeps_its_name_with_a_warning(project, add_module):
    add_module("toys", TOYS, engines={"kokoro": "toys:Hum"}, judges={"ge2e": "toys:Spectrum"})
    assert type(engine_spec("kokoro", "en", {})).__name__ == "KokoroSpec"
    assert type(speaker_spec("ge2e")).__name__ == "Ge2eSpec"
    dry_run = project.run("--engine", "kokoro", "--speaker", "ge2e", "--dry-run")
    for printed in (dry_run.err, project.cli("doctor").out):
        assert "engine kokoro of the package toys is ignored" in printed
        assert "judge ge2e of the package toys is ignored" in printed


def test_a_judge_of_the_other_kind_is_refused(project):
    project.run("--speaker", "reader").assert_refused("No speaker judge 'reader'")
    project.run("--asr", "ear").assert_refused("No recogniser named 'ear'")


def test_the_documented_engine_with_weights_is_listed_and_speaks(project, add_module):
    add_module("loop_engine", WITH_WEIGHTS, engines={"loop": "loop_engine:LoopSpec"})
    Path("mine").mkdir()
    np.save("mine/cycle.npy", 0.3 * np.sin(np.linspace(0, 2 * np.pi, 120)))
    assert project.run("--engine", "loop:mine", "--takes", 1).json["files"] == 3
    (listed,) = (each for each in project.cli("doctor", "--json").json["models"] if each["name"] == "loop")
    assert (listed["role"], listed["missing"]) == ("engine", ["weights, as loop:SOURCE"])


def test_a_failed_load_never_advises_removing_the_users_own_weights(project, add_module, monkeypatch):
    source = WITH_WEIGHTS.replace("weights[0].folder", "weights")
    add_module("loop_engine", source, engines={"loop": "loop_engine:LoopSpec"})
    Path("mine").mkdir()
    Path("mine/cycle.npy").touch()
    error = project.run("--engine", "loop:mine").err
    assert "loop did not load on cpu (TypeError" in error
    assert "remove" not in error and "Traceback" not in error
    monkeypatch.setenv("BESTTAKE_DEBUG", "1")
    assert "loop_engine.py" in project.run("--engine", "loop:mine").err


@pytest.mark.parametrize(
    ("slip", "named"),
    [
        ('licence = "MIT"', "Licence(name, use)"),
        ('licence = Licence("MIT", "Commercial")', "Licence(name, use)"),
        ('languages = "en"', "languages should be a list"),
        ('required_files = "h.npy"', "required_files should be a list"),
        ('pretrained = ["someone/mine"]', "Pretrained records"),
        ("options_type = dict", "subclass of EngineOptions"),
        ("def __init__(self): pass", "no __init__"),
    ],
)
def test_a_slip_in_a_spec_is_named(project, add_module, slip, named):
    source = f"from besttake.plugin import *\nclass Odd(EngineSpec):\n    {slip}\n"
    add_module("odd_engine", source, engines={"odd": "odd_engine:Odd"})
    project.run("--engine", "odd").assert_refused("odd", named)
