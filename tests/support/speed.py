"""A pytest plugin that sets up the test processes to be quick. It changes nothing that a test checks."""

import email
import gc
import os
import re
import shutil
import sys
from functools import cache, partial
from pathlib import Path

import psutil
import pytest
import typer.main

from tests.support.simulated_card.cards import VARIABLE

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
SHARED_MEMORY = Path("/dev/shm")
LONG_MARKERS = ("slow", "cluster", "engines", "training")
PREFIX = "besttake-tests-"
ROOM_BYTES = 12 << 30
"""Chatterbox's checkpoint takes 3 GB of it, and the workers need the rest."""
_IN_MEMORY = pytest.StashKey[Path]()


def uses_a_real_card(config):
    return bool(re.search(r"(?<!not )\bgpu\b", config.option.markexpr)) and VARIABLE not in os.environ


def pytest_xdist_auto_num_workers(config):
    """A test on a card may fill it."""
    return 0 if uses_a_real_card(config) else None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # Containers often set this, and then each of hundreds of processes compiles besttake anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    gc.set_threshold(50_000)  # As the command does.
    # Typer would read every command's signature again at each call.
    typer.main.get_command = cache(typer.main.get_command)
    # Every job asks for a dozen packages' versions, and each answer parses that package's whole README.
    email.message_from_string = cache(email.message_from_string)
    # As `quieten_libraries` does for the command. Threads that spin crawl when the cores are busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # A CPU compiles only so that the tests for a card are tested. Vectorised C++ is slower to build.
    os.environ.setdefault("TORCHINDUCTOR_VEC_ISA_OK", "0")
    if config.option.numprocesses:
        # The workers inherit these. Each has a core, and would otherwise start a thread for every core.
        for name in THREAD_VARIABLES:
            os.environ.setdefault(name, "1")
    remove_folders_of_killed_runs()
    if not config.option.basetemp and not uses_a_real_card(config) and has_room_in_memory():
        # A job waits for the disk after each file. Here it need not.
        config.stash[_IN_MEMORY] = SHARED_MEMORY / f"{PREFIX}{os.getpid()}"
        config.option.basetemp = str(config.stash[_IN_MEMORY])


def encode_quickly(encode, stream, blocks):
    """LAME's search for the least audible noise is most of a book test's time."""
    if stream.codec_context.name == "libmp3lame":
        stream.codec_context.options = {"compression_level": "9"}
    return encode(stream, blocks)


def remove_folders_of_killed_runs():
    for folder in SHARED_MEMORY.glob(f"{PREFIX}*"):
        if not psutil.pid_exists(int(folder.name.removeprefix(PREFIX))):
            shutil.rmtree(folder, ignore_errors=True)


def has_room_in_memory():
    return (
        sys.platform == "linux"
        and os.access(SHARED_MEMORY, os.W_OK)
        and not os.statvfs(SHARED_MEMORY).f_flag & os.ST_NOEXEC
        and min(shutil.disk_usage(SHARED_MEMORY).free, psutil.virtual_memory().available) > ROOM_BYTES
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Files with long tests go first, so that no worker is left alone with one at the end."""
    long = {item.path for item in items if any(map(item.get_closest_marker, LONG_MARKERS))}
    items.sort(key=lambda item: item.path not in long)


def pytest_collection_finish():
    # A worker collects garbage as it unloads a model, and a pass over torch's modules takes half a second.
    gc.freeze()
    from besttake.books.audio import encoders  # NumPy has to load after the threads are set.

    encoders._encode = partial(encode_quickly, encoders._encode)


def pytest_unconfigure(config):
    gc.freeze()
    if folder := config.stash.get(_IN_MEMORY, None):
        shutil.rmtree(folder, ignore_errors=True)
