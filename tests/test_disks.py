"""A full disk is named for what it is."""

import errno
import io
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

import huggingface_hub
import pytest

from besttake.disks import DiskFullError
from besttake.models.weights import Files
from besttake.run.progress import Progress
from besttake.store.takes import TakeStore
from tests.support.stand_ins import write_voice


def no_room(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def no_room_in_sqlite(*arguments):
    database = sqlite3.connect(":memory:")
    database.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (x)")


def assert_named(outcome, words):
    last = outcome.err.splitlines()[-1]
    assert outcome.status == 1 and words in last and "prune" not in last and "--out" not in last


def test_a_long_recording_that_fills_the_cache_disk(project, monkeypatch, tmp_path):
    class Full(io.BytesIO):
        write = no_room

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write_voice(Path("voices/ann.wav"), seconds=80)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: Full())
    assert_named(project.run(), "the cache disk is full")


@pytest.mark.parametrize("fail", [no_room, no_room_in_sqlite])
def test_say_fills_the_temporary_disk(project, auditions, monkeypatch, fail):
    monkeypatch.setattr(TakeStore, "add", fail)
    assert_named(project.say("Hello.", "--out", "a.wav"), "the temporary disk is full")


@pytest.mark.parametrize("fail", [no_room, no_room_in_sqlite])
def test_a_run_fills_the_temporary_disk(project, monkeypatch, fail):
    def usage(path):
        return shutil._ntuple_diskusage(0, 0, 0 if str(path) == tempfile.gettempdir() else 1 << 40)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    monkeypatch.setattr(Progress, "count_made", fail)
    assert_named(project.run(), "the temporary disk is full")


@pytest.mark.parametrize(
    "error", [OSError(errno.EDQUOT, "over"), RuntimeError("IO Error: No space left on device (os error 28)")]
)
def test_a_download_fills_the_model_disk(monkeypatch, error):
    def download(*arguments, revision):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(DiskFullError, match=r"model cache's disk is full.*HF_HUB_CACHE"):
        Files("some/model", ["model.bin"]).fetch()
