"""Past each limit the refusal comes before the work, which a cap on memory and processor time shows."""

import resource
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from mutagen.mp4 import MP4

from besttake import limits
from besttake.books.audio.encoders import write_aac, write_m4b
from besttake.books.cover import make_cover
from besttake.voices.crops import draw_crops, excerpt
from besttake.voices.recordings import load_voice
from besttake.voices.slices import Slicing, cut_slices
from tests.books.epubs import page, write_epub
from tests.support.stand_ins import babble, write_voice

TEXT, BOOK = ("text", "--language", "en"), ("book", "--dry-run")


def text_file(content):
    Path("big.txt").write_text(content)
    return "big.txt"


def epub(body, pages=1):
    return write_epub(
        dict.fromkeys((f"{n}.xhtml" for n in range(pages)), ""),
        more={f"OPS/{n}.xhtml": page(body) for n in range(pages)},
    )


def day_long_wav():
    """Sparse, so it takes no room."""
    size = 2 * 8_000 * 86_400
    with Path("day.wav").open("wb") as file:
        file.write(
            struct.pack(
                "<4sI8sIHHIIHH4sI",
                b"RIFF",
                size + 36,
                b"WAVEfmt ",
                16,
                1,
                1,
                8_000,
                16_000,
                2,
                16,
                b"data",
                size,
            )
        )
        file.truncate(size + 44)
    return "day.wav"


CASES = {
    "an endless text": (TEXT, lambda: "/dev/zero", "64 MiB"),
    "a long line": (TEXT, lambda: text_file("Go.\n" + "word " * 2_000_000), "big.txt:2"),
    "many lines": (TEXT, lambda: text_file("Go.\n" * 200_001), "200,000 lines"),
    "very many lines": (TEXT, lambda: text_file("a\n" * 20_000_000), "200,000 lines"),
    "a long book": (BOOK, lambda: text_file("It rained. " * 1_000_000), "10,000,000 characters"),
    "a zip bomb": (BOOK, lambda: epub(" " * 100_000_000), "16 MiB"),
    "many small bombs": (BOOK, lambda: epub(f"<!--{' ' * 15_000_000}-->", pages=5), "64 MiB"),
    "many tags": (BOOK, lambda: epub("<b/>" * 3_000_000), "500,000 tags"),
    "deep nesting": (BOOK, lambda: epub("<div>" * 400_000), "2,000 deep"),
    "a day's recording": (("slice", "--out", "slices"), day_long_wav, "12 hours"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_too_much_is_refused_in_a_gigabyte_and_half_a_minute(tmp_path, monkeypatch, case):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    (command, *flags), make, words = CASES[case]
    done = subprocess.run(
        [sys.executable, "-m", "besttake_cli", command, make(), *flags],
        capture_output=True,
        text=True,
        preexec_fn=capped,
    )
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2 and words in message


def test_too_many_files_are_refused(project, monkeypatch):
    monkeypatch.setattr(limits, "FILES", 5)
    write_voice(Path("voices/bo.wav"))
    project.run().assert_refused("6 files", "limit")


def test_a_recording_whose_header_gives_no_length_is_still_cut_off(project, monkeypatch):
    monkeypatch.setattr(limits, "RECORDING_S", 10)
    monkeypatch.setattr(av, "time_base", np.inf)
    project.run().assert_refused("ann.wav", "limit")


@pytest.mark.slow
def test_a_long_recording_is_never_held_whole(tmp_path):
    minute = babble(60, rate=48_000)
    with soundfile.SoundFile(tmp_path / "long.wav", "w", 48_000, 1) as file:
        for gain in np.linspace(0.5, 1, 30):
            file.write(gain * minute)
    tracemalloc.start()

    voice = load_voice(tmp_path / "long.wav")
    slices, _, _ = cut_slices(voice, Slicing()), draw_crops(voice, 0), excerpt(voice)

    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(slices) == 359 and peak < 30 * minute.nbytes / 4


@pytest.mark.slow
def test_an_m4b_of_26_hours_has_its_full_length(tmp_path):
    """Past 24.9 hours at this rate, the count of samples no longer fits 31 bits."""
    length = 14_063 * 1_024
    write_aac(tmp_path / "part.m4a", [np.zeros(length, np.float32)], 24_000)
    parts = [(f"Part {number}", tmp_path / "part.m4a", length) for number in range(156)]

    write_m4b(tmp_path / "book.m4b", parts, 24_000, {}, make_cover(None, None, "", "")[0])

    book = MP4(tmp_path / "book.m4b")
    assert book.info.length == pytest.approx(156 * length / 24_000, abs=0.01)
    assert book.chapters[-1].start == pytest.approx(155 * length / 24_000, abs=0.01)
