"""Whether `score` fills the judges' batches on a submission of a shared task's size. It needs no card.

The judges are feeding.py's stand-ins, which sleep for as long as the prototypes took on an H100. Reading the
files, prosody, the error rates and the bootstrap are real. The last line is JSON.
"""

import io
import json
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, redirect_stdout
from pathlib import Path
from statistics import fmean
from unittest import mock

sys.path.insert(0, str(Path(__file__).parents[2]))

import typer

from besttake.audio.encode import to_bytes
from besttake.engines.protocol import Request
from besttake.plan.assignments import wav_name
from besttake_cli.app import invoke
from tests.support.stand_ins import StandIns, register, write_voice
from tests.support.talks import write_talk
from tests.support.timed_models import ASR_BATCH, DECODE_S, ECAPA_BATCH, ENCODE_S, RATE, take_of

COMMAND = "score theirs --text en.txt --language en --voices voices --device cuda --json --quality none"


def main(voices: int = 12, lines: int = 260):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        log = Path(folder, "card.log")
        register(StandIns(traits={name: {"log": log} for name in ("timed-ecapa", "timed-whisper")}))
        texts = write_talk(Path("en.txt"), "en", lines).read_text().splitlines()
        Path("theirs").mkdir()
        for voice in range(voices):
            write_voice(Path(f"voices/{voice}.wav"), seconds=300, pitch=100 + 10 * voice, rate=RATE)
            for number, text in enumerate(texts, 1):
                take = take_of(Request(text, voice * lines + number, None))
                Path("theirs", wav_name("en", number, str(voice))).write_bytes(to_bytes(take, "WAV"))
        started, cpu_before = time.monotonic(), time.process_time()
        with mock.patch("besttake.workers.placement.check_device"), redirect_stdout(io.StringIO()):
            if status := invoke([*COMMAND.split(), "--speaker", "timed-ecapa", "--asr", "timed-whisper"]):
                raise typer.Exit(status)
        seconds, cpu_s = time.monotonic() - started, time.process_time() - cpu_before
        rows = [row.split() for row in log.read_text().splitlines()]
    counts, files = defaultdict(list), voices * lines
    for kind, count, _, _ in rows:
        counts[kind].append(float(count))
    result = {
        "files": files,
        "seconds": seconds,
        "judges_s": sum(float(row[3]) for row in rows),
        "unbatched_asr_s": files * (DECODE_S + ENCODE_S),
        "asr_fill": fmean(counts["transcribe"]) / ASR_BATCH,
        "speaker_fill": fmean(counts["embed"]) / ECAPA_BATCH,
        "coordinator_ms_a_file": 1000 * cpu_s / files,
    }
    print(json.dumps({name: round(value, 3) for name, value in result.items()}))


if __name__ == "__main__":
    typer.run(main)
