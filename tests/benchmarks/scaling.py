"""The coordinator's time and memory on 1,000 and 10,000 lines, with an engine and judges that cost nothing.

Each job is a process of its own, with a real worker process and a real store. The last line is JSON.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import psutil
import typer

from besttake.commands.render import render
from besttake.job import load_job
from besttake.plan.plan import plan_job
from besttake.run.events import Progressed
from tests.support.stand_ins import StandIns, register, tone_saying, write_voice

WORDS = ("red", "tall", "old", "new", "calm", "wet", "dry", "warm", "cold", "slow")


class Forgetful(list):
    def append(self, item):
        pass


def instantly(request):
    return tone_saying(request.spoken, 1.0, 150 + request.seed % 9973 / 100, lead_s=0.05, tail_s=0.05)


def measure(folder, batch):
    """Run the folder's job in this process, and print what that cost it."""
    register(StandIns(instantly, batches=Forgetful()))
    job = {"text": folder / "lines.txt", "voices": [folder / "voice.wav"], "out": folder / "out"}
    (folder / "job.toml").write_text(
        "language = 'en'\npreset = 'cpu'\nengine = 'stand-in'\nspeaker = 'ear'\nasr = 'reader'\n"
        "quality = 'none'\n"
        f"[engines.stand-in]\nbatch = {batch}\n"
    )
    process, resident, started, cpu = psutil.Process(), {}, time.monotonic(), time.process_time()
    plan = plan_job(load_job(folder / "job.toml", job))
    planned, workers = plan.takes, set()

    def watch(event):
        if isinstance(event, Progressed) and (tenth := 10 * event.takes_done // planned) not in resident:
            resident[tenth] = process.memory_info().rss
            workers.update(child.pid for child in process.children())

    summary = render(plan, watch)
    takes = summary.takes_made + summary.takes_reused
    result = {
        "takes": takes,
        "takes_made": summary.takes_made,
        "seconds": round(time.monotonic() - started, 1),
        "coordinator_ms_a_take": round(1000 * (time.process_time() - cpu) / takes, 2),
        "wall_ms_a_take": round(1000 * (time.monotonic() - started) / takes, 2),
        # A repeat finds its lines finished, and so passes neither point.
        "mb_at_a_tenth": round(resident[1] / 1e6) if 1 in resident else None,
        "mb_at_nine_tenths": round(resident[9] / 1e6) if 9 in resident else None,
        "mb_at_peak": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6),
        "started_a_worker": bool(workers),
    }
    print(json.dumps(result))


def open_report(path):
    """Until the first lines are on the screen, in headless Chromium."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.monotonic()
        page.goto(path.as_uri())
        page.locator("article").first.wait_for()
        return {
            "report_mb": round(path.stat().st_size / 1e6, 1),
            "report_opens_s": round(time.monotonic() - started, 2),
        }


def main(
    lines: Annotated[list[int], typer.Option(help="Repeatable.")] = (1_000, 10_000),
    batch: Annotated[int, typer.Option(help="The engine's, as f5's is on a GPU.")] = 32,
    measure_in: Annotated[Path | None, typer.Option(hidden=True)] = None,
):
    if measure_in:
        return measure(measure_in, batch)
    results = {}
    for count in lines:
        with tempfile.TemporaryDirectory() as scratch:
            write_voice(Path(scratch, "voice.wav"), seconds=300)
            texts = (" ".join(WORDS[int(digit)] for digit in f"{number:05}") for number in range(count))
            Path(scratch, "lines.txt").write_text("".join(f"{text}.\n" for text in texts))
            command = [sys.executable, __file__, "--measure-in", scratch, "--batch", str(batch)]
            for name in (f"{count} lines", f"{count} lines again"):
                output = subprocess.check_output(command, env=os.environ | {"XDG_STATE_HOME": scratch})
                results[name] = json.loads(output)
                results[name] |= open_report(Path(scratch, "out/report.html"))
                print(name, results[name], flush=True)
    return print(json.dumps(results))


if __name__ == "__main__":
    typer.run(main)
