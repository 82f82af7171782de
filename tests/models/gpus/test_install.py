import shlex
import subprocess
import sys
import zipfile

import pytest
from uv import find_uv_bin

from besttake.models.gpus import install
from besttake.models.gpus.builds import Build, package_folder

CUDA_12 = Build("2.14.1", 126)


def command(build=CUDA_12):
    return shlex.split(install.how_to_install(build).partition(" with: ")[2])


def write_wheel(folder, name, version):
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        for file, text in files.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", text)
    return path


@pytest.mark.skipif(sys.platform == "win32", reason="a POSIX shell")
def test_the_command_replaces_the_same_release_in_an_environment_that_is_not_activated(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "my env"], check=True)
    python = tmp_path / "my env/bin/python"
    offline = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "UV_NO_CONFIG": "1", "PATH": str(tmp_path)}
    old = write_wheel(tmp_path, "torch", "2.14.1"), write_wheel(tmp_path, "torchaudio", "2.11.1")
    subprocess.run([find_uv_bin(), "pip", "install", "--python", python, *old], env=offline, check=True)
    write_wheel(tmp_path, "torch", "2.14.1+cu126")
    write_wheel(tmp_path, "torchaudio", "2.11.0+cu126")
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("PATH", str(tmp_path))

    typed = install.how_to_install(CUDA_12).partition(" with: ")[2]
    subprocess.run(f"{typed} --no-index --find-links .", shell=True, cwd=tmp_path, env=offline, check=True)

    installed = sorted(each.stem for each in tmp_path.glob("my env/lib/*/site-packages/*.dist-info"))
    assert installed == ["torch-2.14.1+cu126", "torchaudio-2.11.0+cu126"]


def test_the_command_does_not_depend_on_the_users_uv(tmp_path, monkeypatch):
    (tmp_path / "uv").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert command()[0] == find_uv_bin()


def test_only_a_project_is_told_to_stop_uv_from_syncing(tmp_path, monkeypatch):
    monkeypatch.delenv("UV_RUN_RECURSION_DEPTH", raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / ".venv"))
    assert "--no-sync" not in install.how_to_install(CUDA_12)
    (tmp_path / "uv.lock").touch()
    assert "uv run --no-sync" in install.how_to_install(CUDA_12)


def test_an_install_in_the_users_own_folder_is_replaced_there(monkeypatch):
    assert "--target" not in command()
    folder = str(package_folder("torch").parent)
    monkeypatch.setattr(install.site, "getusersitepackages", lambda: folder)
    assert f"--target {folder}" in " ".join(command())


def test_libraries_that_another_cuda_has_overwritten_are_installed_again(tmp_path, monkeypatch):
    (tmp_path / "nvidia_cudnn_cu12-9.10.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    assert "--reinstall-package=nvidia-cudnn-cu12" in command()
    assert "--reinstall-package=nvidia-cudnn-cu12" not in command(Build("2.14.1", 130))
