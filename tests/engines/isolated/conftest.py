import sys
from pathlib import Path

import pytest

from besttake.engines.isolated import environments


@pytest.fixture
def unruly(stand_ins, tmp_path, monkeypatch):
    """Its Python is ours, and prints as it starts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (requirements := Path("unruly.txt")).touch()
    environment = environments.environment_folder(requirements)
    (python := environment / "bin/python").parent.mkdir(parents=True)
    (environment / environments._READY).touch()
    root = Path(__file__).parents[3]
    python.write_text(f'#!/bin/sh\nprintf hello\nshift\nPYTHONPATH="{root}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/weights").touch()
    return tmp_path / "model"
