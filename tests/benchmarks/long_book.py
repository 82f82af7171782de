"""A book's peak memory at two lengths, with an engine and judges that cost nothing.

Each book is a process of its own, with the real store and encoders at 24 kHz. The last line is JSON.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import typer
from mutagen.mp4 import MP4

import besttake
from besttake.run.events import Progressed
from tests.benchmarks.scaling import WORDS, Forgetful
from tests.support.stand_ins import StandIns, register, tone_saying, write_voice

SENTENCES_AN_HOUR, SENTENCES_A_CHAPTER = 420, 105


def slowly(request):
    return tone_saying(request.spoken, len(request.spoken) / 12.5, 150 + request.seed % 9973 / 100)


def sentence(number):
    boat = " ".join(WORDS[int(digit)] for digit in f"{number:05}")
    return f"The {boat} boat came in before the rain, and nobody on the quay went to look at it."


def peak_mb():
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)


def measure(folder):
    register(StandIns(slowly, batches=Forgetful()))
    peaks = {}

    def watch(event):
        if isinstance(event, Progressed):
            peaks.setdefault(event.activity.partition(" ")[0], peak_mb())

    models = {
        "preset": "cpu",
        "engine": "stand-in",
        "speaker": "ear",
        "asr": "reader",
        "quality": "none",
        "device": "cpu",
    }
    job = {
        "book": folder / "book.md",
        "voices": folder / "voice.wav",
        "out": folder / "out",
        "language": "en",
    }
    summary = besttake.render(**job, **models, takes=1, rate=24_000, on_event=watch)
    peak, m4b = peak_mb(), MP4(summary.out / summary.paths[0])
    result = {
        "hours_by_mutagen": round(m4b.info.length / 3600, 2),
        "last_mark_error_s": round(m4b.chapters[-1].start - summary.chapters[-1].start_s, 4),
        "chapters": len(m4b.chapters),
        "at_acx_levels": sum(row.acx_levels for row in summary.chapters),
        "mb_after_the_takes": peaks["encoding"],
        "mb_after_encoding": peaks["joining"],
        "mb_at_peak": peak,
    }
    print(json.dumps(result))


def main(
    hours: Annotated[list[float], typer.Option(help="Repeatable.")] = (1, 30),
    measure_in: Annotated[Path | None, typer.Option(hidden=True)] = None,
):
    if measure_in:
        return measure(measure_in)
    results = {}
    for length in hours:
        with tempfile.TemporaryDirectory() as scratch:
            write_voice(Path(scratch, "voice.wav"), seconds=60)
            rows = (
                f"{'' if number % SENTENCES_A_CHAPTER else f'# Chapter {number // SENTENCES_A_CHAPTER + 1}'}"
                f"\n\n{sentence(number)}\n\n"
                for number in range(round(length * SENTENCES_AN_HOUR))
            )
            Path(scratch, "book.md").write_text("".join(rows))
            results[length] = json.loads(
                subprocess.check_output([sys.executable, __file__, "--measure-in", scratch])
            )
            print(length, results[length], flush=True)
    return print(json.dumps(results))


if __name__ == "__main__":
    typer.run(main)
