"""A chapter's time with the cpu preset, against plain Kokoro through kokoro-onnx on the same lines and cores.

    uv run --with kokoro-onnx python tests/benchmarks/book_speed.py BOOK CHAPTER VOICE STOCK_VOICE.bin

The voice is learnt and auditioned first, with a sample of the chapter before. A timed run starts from a copy
of that folder, and is the whole command: starting the workers, judging every take, and encoding the book.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import typer

from besttake.books.parse.reader import read_book
from besttake.engines.kokoro.spec import WEIGHTS_FILE
from besttake.engines.registry import engine_spec
from besttake.job import load_job
from besttake.models.weights import fetch


def plain_kokoro(lines, stock_voice, scratch):
    """Its seconds, loading included, and the seconds of speech."""
    from kokoro_onnx import Kokoro

    started = time.perf_counter()
    with (scratch / "voices.npz").open("wb") as file:
        np.savez(file, stock=np.fromfile(stock_voice, "<f4").reshape(-1, 1, 256))
    model = Kokoro(
        str(fetch(engine_spec("kokoro", "en", {}))[0].folder / WEIGHTS_FILE), str(scratch / "voices.npz")
    )
    speech_s = sum(samples.size / rate for samples, rate in (model.create(line, "stock") for line in lines))
    return time.perf_counter() - started, speech_s


def besttake(book, voice, out, *flags):
    started = time.perf_counter()
    command = [sys.executable, "-m", "besttake_cli", "book", book, "--voice", voice, "--out", out, "--json"]
    done = subprocess.run([*command, "--preset", "cpu", *flags], capture_output=True, check=True)
    return time.perf_counter() - started, json.loads(done.stdout)


def main(book: Path, chapter: int, voice: Path, stock_voice: Path):
    job = load_job(None, {"book": {"file": book, "chapters": chapter}})
    lines = [line.text for each in read_book(job).chapters for line in each.lines]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        besttake(book, voice, scratch / "known", "--chapters", str(chapter - 1), "--sample")
        peer_s, speech_s = plain_kokoro(lines, stock_voice, scratch)
        figures = {
            "lines": len(lines),
            "kokoro_onnx": {"seconds": round(peer_s, 1), "speech_s": round(speech_s)},
        }
        for name, flags in (("default", ()), ("one take", ("--takes", "1"))):
            shutil.copytree(scratch / "known", scratch / name)
            seconds, summary = besttake(book, voice, scratch / name, "--chapters", str(chapter), *flags)
            figures[name] = {"seconds": round(seconds, 1), "ratio": round(seconds / peer_s, 2)}
            figures[name] |= {key: summary[key] for key in ("takes_made", "flagged")}
    print(json.dumps(figures))


if __name__ == "__main__":
    typer.run(main)
