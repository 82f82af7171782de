"""A full disk gives one line, with a path on that disk."""

import errno
import io
import os
import sqlite3
import tempfile
from pathlib import Path

import huggingface_hub
import pytest

from besttake.errors import ModelError
from besttake.models.weights import Files
from besttake.store.takes import TakeStore
from tests.support.stand_ins import write_voice


def no_room(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def no_room_in_sqlite(*arguments):
    database = sqlite3.connect(":memory:")
    database.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (x)")


def assert_names(outcome, path):
    last = outcome.err.splitlines()[-1]
    assert outcome.status == 1 and str(path) in last and "make room" in last


def test_a_long_recording_that_fills_the_cache_disk(project, monkeypatch, tmp_path):
    class Full(io.BytesIO):
        write = no_room

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_voice(Path("voices/ann.wav"), seconds=80)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: Full())
    assert_names(project.run(), tmp_path / "cache")


@pytest.mark.parametrize("fail", [no_room, no_room_in_sqlite])
def test_say_fills_the_temporary_disk(project, auditions, monkeypatch, fail):
    monkeypatch.setattr(TakeStore, "add", fail)
    assert_names(project.say("Hello.", "--out", "a.wav"), Path(tempfile.gettempdir(), "besttake-"))


def test_a_file_that_does_not_fit_leaves_the_one_that_it_would_replace(project, auditions, monkeypatch):
    Path("a.wav").write_text("Mine.")
    monkeypatch.setattr("besttake.atomic.write_scratch_file", no_room)
    assert_names(project.say("Hello.", "--out", "a.wav", "--replace"), "a.wav")
    assert Path("a.wav").read_text() == "Mine."


@pytest.mark.parametrize(
    "error", [OSError(errno.EDQUOT, "over"), RuntimeError("IO Error: No space left on device (os error 28)")]
)
def test_a_download_fills_the_model_disk(monkeypatch, error):
    def download(*arguments, revision):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(ModelError, match="disk is full") as raised:
        Files("some/model", ["model.bin"]).fetch()
    assert huggingface_hub.constants.HF_HUB_CACHE in str(raised.value)
