"""How well the coordinator and the search keep a fast card fed. It needs no card.

The job runs through the real command, worker process and store. The gpu preset's engine and four judges are
stand-ins that sleep, for the costs that `tests/support/timed_models.py` states. CAM++ sleeps on simulated
cores: six of eight, since two are left for all that really runs. The takes have a real length and rate, so
checking, FLAC, resampling and the pipes cost what they really do. The last line is JSON:

- `device_busy`: the sleeps on the card, as a share of the time from the first one's start to the job's end.
- `slot_use`: takes under way, as a share of the slots, over all frames.
- `asr_fill`: clips, as a share of the batch size, over all of the recogniser's batches.
"""

import io
import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from statistics import fmean
from typing import Annotated
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[2]))

import typer

from besttake.workers.local import LocalWorker
from besttake_cli.app import invoke
from tests.support.stand_ins import StandIns, register, write_voice
from tests.support.talks import write_talk
from tests.support.timed_models import ASR_BATCH, CARD_BYTES, RATE, SLOTS


async def call_with_a_card(worker, method, *arguments, call=LocalWorker.call):
    """The card is measured before any stand-in has reached the worker."""
    return CARD_BYTES if method == "free_bytes" else await call(worker, method, *arguments)


def run_job(folder, voices, lines, languages):
    """Returns the command's own JSON, and when it ended."""
    log = folder / "card.log"
    on_card = "timed", "timed-ecapa", "timed-whisper", "timed-distill-mos"
    register(StandIns(traits={name: {"log": log} for name in on_card}))
    for number in range(voices):
        write_voice(folder / f"voices/{number}.wav", seconds=300, pitch=100 + 10 * number, rate=RATE)
    job = (
        "voices = 'voices'\nout = 'out'\ndevice = 'cuda'\n"
        "engine = 'timed'\nspeaker = ['timed-ecapa', 'timed-campplus']\n"
        "asr = 'timed-whisper'\nquality = 'timed-distill-mos'\n"
        f"[engines.timed]\nbatch = {SLOTS}\nneeds_transcript = true\n"
    )
    for language in languages:
        write_talk(folder / f"{language}.txt", language, lines)
        job += f"[languages.{language}]\ntext = '{language}.txt'\n"
    (folder / "job.toml").write_text(job)
    with (
        mock.patch("besttake.workers.placement.check_device"),
        mock.patch.object(LocalWorker, "call", call_with_a_card),
        mock.patch.dict(os.environ, XDG_STATE_HOME=str(folder)),
        redirect_stdout(io.StringIO()) as printed,
    ):
        if status := invoke(["run", str(folder / "job.toml"), "--json"]):
            raise typer.Exit(status)
    return json.loads(printed.getvalue()), time.monotonic()


def main(
    voices: int = 12,
    lines: int = 99,
    language: Annotated[list[str], typer.Option(help="en or fr. Repeatable.")] = ("en",),
):
    with tempfile.TemporaryDirectory() as folder:
        cpu_before = time.process_time()
        summary, ended = run_job(Path(folder), voices, lines, language)
        rows = [row.split() for row in Path(folder, "card.log").read_text().splitlines()]
    counts = defaultdict(list)
    for kind, count, _, _ in rows:
        counts[kind].append(float(count))
    seconds = ended - float(rows[0][2])
    result = {
        "device_busy": sum(float(row[3]) for row in rows) / seconds,
        "slot_use": fmean(counts["frame"]) / SLOTS,
        "asr_fill": fmean(counts["transcribe"]) / ASR_BATCH,
        "audio_s_per_s": sum(counts["codec"]) / seconds,
        "seconds": seconds,
        "takes": summary["takes_made"],
        "transcripts": summary["transcripts_made"],
        "files": summary["files"],
        "coordinator_ms_a_take": 1000 * (time.process_time() - cpu_before) / summary["takes_made"],
    }
    print(json.dumps({name: round(value, 3) for name, value in result.items()}))


if __name__ == "__main__":
    typer.run(main)
