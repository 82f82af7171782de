"""Time and peak memory of checking a job, at a usual size of each input and at ten times that.

Each is `--dry-run` in a process of its own, which reads, chunks and slices all that a run would.
The last line is JSON.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

import soundfile

from tests.books.epubs import write_epub
from tests.support.stand_ins import babble, write_voice

RUN = "run", "--text", "lines.txt", "--language", "en", "--voices", "voice.wav"


def sentences(count, start=0):
    return [
        f"Boat {number} came in before the rain, and nobody went to look."
        for number in range(start, start + count)
    ]


def lines(count):
    Path("lines.txt").write_text("\n".join(sentences(count)))
    return RUN


def line_chars(count):
    Path("lines.txt").write_text("\n".join(" ".join(sentences(400, 400 * n))[:count] for n in range(10)))
    return RUN


def recording_minutes(count):
    minute = babble(60, rate=48_000)
    with soundfile.SoundFile("voice.wav", "w", 48_000, 1) as file:
        for index in range(count):
            file.write(minute * (1 - index / 1_000))
    return RUN


def book_sentences(count):
    pages = {
        f"{n}.xhtml": "".join(f"<p>{each}</p>" for each in sentences(100, n)) for n in range(0, count, 100)
    }
    return "book", write_epub(pages, [(name, name) for name in pages]), "--voice", "voice.wav"


def measure(make, size):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        write_voice(Path("voice.wav"))
        lines(1)
        command = [sys.executable, "-m", "besttake_cli", *make(size), "--preset", "cpu", "--dry-run"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        os.chdir("/")
    assert status == 0
    return {
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss * 1024 / 1e6),
    }


if __name__ == "__main__":
    results = {"nothing": measure(lines, 1)}
    for make, size in ((lines, 2_000), (line_chars, 2_000), (recording_minutes, 18), (book_sentences, 2_000)):
        results |= {f"{make.__name__} {each}": measure(make, each) for each in (size, 10 * size)}
    print(json.dumps(results))
