"""Kills, full disks and downloads that break off."""

import gc
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, product
from pathlib import Path

import pytest

import besttake
from besttake.keys import digest
from besttake.run.events import LineFinished
from tests.conftest import LINES
from tests.support.sudden_death import on_a_full_disk, run_until, victim

RUN = "run", "job.toml", "--json", "--out"
BOOK = "book", "mill.txt", "--job", "job.toml", "--takes", "1", "--out"


@pytest.fixture
def in_a_child(project):
    """Runs a function in a process of its own, and gives its exit status."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["besttake_cli.commands.rendering", "besttake_cli.app", "tests.support.sudden_death"]
    )
    Path("mill.txt").write_text(f"Chapter 1\n\n{LINES[0]}\n\nChapter 2\n\n{LINES[1]}")

    def call(function, *arguments):
        process = processes.Process(target=function, args=arguments, daemon=True)
        process.start()
        process.join(timeout=120)
        return process.exitcode

    return call


def results(project, out):
    """run.json has the times of the run that finished the work."""
    files = project.files(out=out) | project.files("*.*", out)
    return {name: data for name, data in files.items() if name != "run.json"}


@pytest.mark.slow
@pytest.mark.parametrize("earlier_lines", [(), ("An old line.", LINES[1], LINES[0], "One too many.")])
def test_a_kill_at_any_moment_from_synthesis_to_packing_ends_in_the_same_files(
    project, in_a_child, earlier_lines
):
    project.configure("audition = 2\ntakes = 2")

    def commands(out):
        if earlier_lines:
            project.write_lines(*earlier_lines)
            project.run("--out", out, "--takes", 1)
            project.cli("pack", out, "--team", "us")
        project.write_lines(*LINES)
        return [*RUN, out], ["pack", out, "--team", "us"]

    running, packing = (run_until(None, command) for command in commands("out"))
    # The ends, where the store is created and the tables are written, are short but the most delicate.
    edges, draw = (1, 80, running // 2, running - 300, running, running + packing), random.Random(0)
    for moment in (moment for span in map(range, edges, edges[1:]) for moment in draw.sample(span, 3)):
        out = f"killed-{moment}"
        again = commands(out)

        assert in_a_child(victim, moment, *again) == -signal.SIGKILL

        assert [project.cli(*command).status for command in again] == [0, 0]
        assert results(project, out) == results(project, "out")
    assert "us_en.zip" in results(project, "out")


@pytest.mark.slow
def test_a_kill_while_an_earlier_releases_store_is_migrated_loses_nothing(project, in_a_child):
    def earlier(out):
        shutil.copytree(Path(__file__).parents[1] / "store/format-1/out", out)
        return ["report", out]

    steps = run_until(None, earlier("out"))
    for moment in range(steps // 6, steps, steps // 6):
        assert in_a_child(victim, moment, earlier(f"killed-{moment}")) == -signal.SIGKILL
        assert project.cli("report", f"killed-{moment}").status == 0
        assert results(project, f"killed-{moment}") == results(project, "out")
        assert project.files("store/pins.json", f"killed-{moment}") == project.files("store/pins.json") != {}


@pytest.mark.slow
def test_a_kill_while_a_damaged_store_is_rebuilt_loses_nothing(project, in_a_child):
    def damaged(out):
        project.cli(*RUN, out)
        os.truncate(Path(out, "store/store.sqlite"), 3 * 4_096)
        return ["report", out]

    steps = run_until(None, damaged("out"))
    project.cli(*RUN, "out")
    for moment in (steps // 2, *range(steps - 60, steps, 12)):
        assert in_a_child(victim, moment, damaged(f"killed-{moment}")) == -signal.SIGKILL
        assert project.cli(*RUN, f"killed-{moment}").json["takes_made"] == 0
        assert results(project, f"killed-{moment}") == results(project, "out")


@pytest.mark.slow
def test_a_book_killed_as_it_is_encoded_ends_in_the_same_files(project, in_a_child):
    steps = run_until(None, [*BOOK, "out"])
    for moment in random.Random(0).sample(range(steps - 900, steps), 6):
        assert in_a_child(victim, moment, [*BOOK, f"killed-{moment}"]) == -signal.SIGKILL
        assert project.cli(*BOOK, f"killed-{moment}").status == 0
        assert results(project, f"killed-{moment}") == results(project, "out")


@pytest.mark.parametrize(
    ("command", "most_kb"), [(RUN, 1), (RUN, 20), (RUN, 100), (RUN, 60), (BOOK, 60), (BOOK, 150)]
)
@pytest.mark.slow
def test_a_full_disk_ends_the_run_with_the_way_out_and_costs_nothing(project, in_a_child, command, most_kb):
    project.cli(*command, "out")
    assert in_a_child(on_a_full_disk, 1000 * most_kb, [*command, "full"]) == 1
    assert project.cli(*command, "full").status == 0
    assert results(project, "full") == results(project, "out")


@pytest.mark.slow
def test_memory_levels_off_over_2000_different_lines(project):
    words = "go run sit eat nap hop dig row ski fly mix sew hum".split()
    project.write_lines(*(f"{' '.join(each)}." for each in islice(product(words, repeat=3), 2_000)))
    held = {}

    def weigh():
        """Less the caches that have a limit, which take more lines than these to fill."""
        kind = type(cache(len))
        for each in gc.get_objects():
            if type(each) is kind and each.cache_info().maxsize:
                each.cache_clear()
        gc.collect()
        # pathlib interns names, and the interpreter's table of those is allocated anew now and then.
        snapshot = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(False, "*pathlib*")])
        return sum(trace.size for trace in snapshot.traces)

    def watch(event):
        # Both weighings have as many lines under way, all traced. At the very end there would be none.
        if isinstance(event, LineFinished) and event.line == 1_300:
            tracemalloc.start()
        if isinstance(event, LineFinished) and event.line in (1_500, 1_900):
            held[event.line] = weigh()

    try:
        summary = besttake.render("job.toml", takes=1, audition=0, on_event=watch)
    finally:
        tracemalloc.stop()

    assert (summary.files, summary.takes_made) == (2_000, 2_000)
    assert held[1_500] > 0
    # A line's audio is over 9 kB, and what the search knows of it about 3 kB.
    assert held[1_900] - held[1_500] < 400 * 1_500


WEIGHTS = random.Random(0).randbytes(300_000)


class Hub(BaseHTTPRequestHandler):
    """Serves one file under any name, and only a part of it while `is_failing`."""

    is_failing = True

    def do_HEAD(self):
        self.send_response(200)
        for name, value in {
            "ETag": digest(WEIGHTS),
            "X-Repo-Commit": "a" * 40,
            "Content-Length": len(WEIGHTS),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS[:1_000] if Hub.is_failing else WEIGHTS)

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_a_download_that_is_cut_short_is_an_error_and_is_never_taken_for_the_model(tmp_path, monkeypatch):
    script = (
        "import time; time.sleep = lambda seconds: None\n"
        "from besttake.keys import file_digest; from besttake.models.weights import Files\n"
        "files = Files('some/model', ['model.bin']); print(files.is_cached())\n"
        "print(file_digest(files.fetch().folder / 'model.bin'))"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path),
            "NO_PROXY": "*",
        }

        def fetch():
            return subprocess.run(
                [sys.executable, "-c", script], env=os.environ | hub, capture_output=True, text=True
            )

        cut = fetch()
        monkeypatch.setattr(Hub, "is_failing", False)
        whole = fetch()
        server.shutdown()

    assert "ModelError: some/model is not cached and could not be downloaded" in cut.stderr
    assert whole.stdout.split() == ["False", digest(WEIGHTS)]
