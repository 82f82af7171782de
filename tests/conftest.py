import csv
import json
import signal
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import pytest

from besttake.models import devices
from besttake.plan.presets import PRESETS
from besttake.run import audition_cache
from besttake.voices.recordings import load_voice
from besttake.workers import local, spawning
from besttake_cli.app import invoke
from tests.support.gpus import pretend_machine
from tests.support.stand_ins import (
    PLUGINS,
    StandIns,
    WorkerThread,
    register,
    write_plugin,
    write_voice,
)

DEMO = Path(__file__).parents[1] / "manifests" / "demo.toml"
LINES = ("The bus is late.", "We walked home in the rain.", "Nobody had thought to bring a coat.")


def pytest_configure():
    # A shell has its background jobs ignore Ctrl-C, which many tests press.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def read_table(out, name):
    with Path(out, "metrics", f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (only,) = self.objects
        return only

    def assert_refused(self, *words):
        assert (self.status, self.out) == (2, "")
        (line,) = self.err.splitlines()
        for word in words:
            assert word in line


@pytest.fixture(autouse=True)
def _no_measured_rates(tmp_path_factory, monkeypatch):
    """The folder is made only if something is written there, since most tests need none."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state" / uuid4().hex))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a besttake command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        status = invoke([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return call


@pytest.fixture
def stand_ins(monkeypatch):
    stand_ins = StandIns()
    monkeypatch.syspath_prepend(PLUGINS)
    register(stand_ins)
    for name, preset in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(preset, quality="none"))
    monkeypatch.setattr(local, "WorkerProcess", WorkerThread)
    monkeypatch.setattr(spawning, "spare_worker", nullcontext)
    return stand_ins


@pytest.fixture
def install_plugin(tmp_path_factory, monkeypatch):
    """Installs a package's entry points for one test, and returns the folder for its modules."""

    def install(package, **entries):
        folder = write_plugin(tmp_path_factory.mktemp("site"), package, **entries)
        monkeypatch.syspath_prepend(folder)
        return folder

    return install


class Project:
    """A job for the stand-ins: three lines, and one voice of five slices."""

    def __init__(self, cli, stand_ins, install_plugin):
        self.cli, self.stand_ins, self._install_plugin = cli, stand_ins, install_plugin
        self.out = Path("out")
        self.write_lines(*LINES)
        self.configure()
        write_voice(Path("voices/ann.wav"))

    def write_lines(self, *lines):
        Path("lines.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")

    def configure(self, more=""):
        Path("job.toml").write_text(
            'text = "lines.txt"\nlanguage = "en"\nvoices = "voices"\nout = "out"\n'
            f'preset = "cpu"\nengine = "stand-in"\nspeaker = "ear"\nasr = "reader"\nquality = "none"\n'
            f"{more}\n"
        )

    def add_engine(self, name, **traits):
        self.stand_ins.traits[name] = traits
        self._install_plugin(f"engine-{name}", engines={name: "tests.support.stand_ins:StandInEngine"})
        return "--engine", name

    def add_recogniser(self, name, slip=str, batch=1):
        self.stand_ins.traits[name] = {"slip": slip, "batch": batch}
        self._install_plugin(f"judge-{name}", judges={name: "tests.support.stand_ins:Reader"})
        return "--asr", name

    def add_judge(self, name, kind, **traits):
        """`kind` is `Ear` or `Critic`."""
        self.stand_ins.traits[name] = traits
        self._install_plugin(f"judge-{name}", judges={name: f"tests.support.stand_ins:{kind}"})
        return name

    def run(self, *flags):
        return self.cli("run", "job.toml", "--json", *flags)

    def book(self, file, *flags):
        """`file` is a book's path."""
        return self.cli("book", file, "--job", "job.toml", "--voice", "voices/ann.wav", *flags)

    def say(self, *arguments):
        return self.cli("say", "--job", "job.toml", "--voice", "voices/ann.wav", *arguments)

    def table(self, name):
        return read_table(self.out, name)

    def files(self, pattern="[!s]*/*", out=None):
        """By default, the WAVs and CSVs."""
        out = Path(out or self.out)
        return {path.relative_to(out).as_posix(): path.read_bytes() for path in out.glob(pattern)}


@pytest.fixture
def fake_machine(tmp_path_factory, monkeypatch):
    """Gives this machine other cards, another driver and another build of torch."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    yield lambda *cards, **facts: pretend_machine(
        tmp_path_factory.mktemp("site"), monkeypatch, cards, **facts
    )
    devices._diagnosis.cache_clear()


@pytest.fixture
def auditions(tmp_path, monkeypatch):
    """Where `say` remembers them, in place of the user's own cache."""
    monkeypatch.setattr(audition_cache, "user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache" / "auditions"


@pytest.fixture
def project(cli, stand_ins, install_plugin):
    return Project(cli, stand_ins, install_plugin)


@pytest.fixture(scope="session")
def demo_voice():
    """47 s of synthetic English speech."""
    return load_voice(DEMO.parent / "demo" / "synthetic-piper.ogg")


@pytest.fixture(scope="session")
def real_speech():
    """Recordings of real speakers, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no folder of real speech at ../shared/data")
    return folder
