"""An environment has besttake's own torch, whichever that is."""

import shutil
import subprocess
import sys
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
import torch

from besttake.engines.isolated import environments, shared_torch
from besttake.engines.registry import ENGINES
from tests.support import qwen3_oracle

PINS = [qwen3_oracle.REQUIREMENTS, *filter(None, (each.requirements for each in ENGINES.built_in()))]


@pytest.fixture
def requirements(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("UV_OFFLINE", "1")
    (path := tmp_path / "some-engine.txt").touch()
    shared_torch._torch_distributions.cache_clear()
    yield path
    shared_torch._torch_distributions.cache_clear()


def install(site, name, version, files, needs=()):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    metadata = f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {each}\n" for each in needs)
    files = files | {f"{info}/METADATA": metadata}
    for file, text in (files | {f"{info}/RECORD": "".join(f"{each},,\n" for each in files)}).items():
        (site / file).parent.mkdir(parents=True, exist_ok=True)
        (site / file).write_text(text)


def run(python, program):
    return subprocess.check_output([python, "-I", "-c", program], text=True).split()


@pytest.mark.slow
def test_torch_is_there_with_no_download_and_nothing_else_of_besttakes_is(requirements):
    program = """
import importlib.metadata, importlib.util, torch, torchaudio
print(torch.__version__, torch.ones(3).sum().item(), importlib.util.find_spec("transformers"), torch.__file__)
print(importlib.metadata.distribution("torch").name)
"""
    version, total, other, *file, name = run(environments.build_environment(requirements), program)
    assert (version, total, other, name) == (torch.__version__, "3.0", "None", "torch")
    assert Path(" ".join(file)).samefile(torch.__file__)

    shutil.rmtree(environments.environment_folder(requirements))
    assert Path(torch.__file__).exists()


def test_another_build_of_the_same_release_gives_another_environment(requirements, tmp_path, monkeypatch):
    site = tmp_path / "site"
    monkeypatch.syspath_prepend(site)
    for tag, cuda in [("cu130", "13.0"), ("cu126", "12.6")]:
        files = {
            "torch/__init__.py": "",
            "torch/version.py": f"__version__ = '2.14.1+{tag}'\ncuda = '{cuda}'",
        }
        install(site, "torch", "2.14.1", files, ["toolkit[blas]", "windows-only; os_name == 'none'"])
        install(site, "toolkit", "1", {}, ["blas; extra == 'blas'", "unasked; extra == 'all'"])
        for name in ("blas", "unasked", "windows-only"):
            install(site, name, "1", {f"{name}/__init__.py": ""})
        sys.path_importer_cache.clear()

        assert not environments.is_built(requirements)
        python = environments.build_environment(requirements)

        assert environments.is_built(requirements)
        assert environments.pins(requirements) == [f"torch==2.14.1+{tag}"]
        names = run(python, "import importlib.metadata as m; print(*(d.name for d in m.distributions()))")
        assert sorted(names) == ["blas", "toolkit", "torch", "torchaudio"]


def test_an_engines_own_pins_outrank_what_torch_needs():
    assert "sympy" in shared_torch.to_link(()) and "sympy" not in shared_torch.to_link({"sympy"})


def test_an_engine_that_pins_its_own_torch_keeps_it(requirements):
    requirements.write_text("engine==1\ntorch==2.6.0\n")
    assert environments.pins(requirements) == ["engine==1", "torch==2.6.0"]
    assert shared_torch.to_link({"engine", "torch"}) == {}


def test_a_namespace_that_both_have_is_merged(tmp_path):
    install(tmp_path / "ours", "nvidia-blas", "1", {"nvidia/blas/library": "ours"})
    install(tmp_path / "theirs", "nvidia-other", "1", {"nvidia/other/library": "theirs"})
    shared_torch.link(PathDistribution(tmp_path / "ours/nvidia_blas-1.dist-info"), tmp_path / "theirs")
    assert sorted(each.name for each in (tmp_path / "theirs/nvidia").iterdir()) == ["blas", "other"]
    assert [each.name for each in (tmp_path / "ours/nvidia").iterdir()] == ["blas"]


@pytest.mark.parametrize("path", PINS, ids=lambda path: path.stem)
def test_no_built_in_pins_torch_or_cuda_and_each_records_the_torch_that_it_gets(path):
    names = [row.partition("==")[0] for row in path.read_text().splitlines()[1:]]
    assert not list(filter(shared_torch.varies_with_the_build, names))
    assert environments.pins(path)[1].startswith(f"torch=={torch.__version__}")
