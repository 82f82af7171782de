"""How long the commands that load no model take, from the process's start to its end.

    python -m tests.benchmarks.start_up [--repeats N] [NAME ...]

Each figure is the median of several runs, after one that fills the caches. The ratio is of CPU time, to that
of `python -c "import numpy"`, which runs before each one, so it holds on a slower or busier machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

MANIFESTS = Path(__file__).parents[2] / "manifests"
LONG = (
    "The bus came late that evening, and so we walked all the way home in the rain, "
    "where my sister was waiting at the door with a cup of tea."
)
LINES = {
    "en": ("en", "The tide came early."),
    "en-long": ("en", LONG),
    "en-numbers": ("en", "Dr. Lee paid $12.50 for 3 kg of rice on 4 May 2021, at 9:30."),
    "fr": ("fr", "Le bus de 8 h 15 est arrivé en retard."),
    "de": ("de", "Der Zug kam am 3. Mai um 12 Minuten zu spät."),
    "zh": ("zh", "公交车晚点了15分钟，我们只好走回家。"),
    "ar": ("ar", "تأخرت الحافلة 15 دقيقة هذا الصباح."),
    "hi": ("hi", "आज बस 15 मिनट देर से आई।"),
    "hinglish": ("hi", "Kal plumber aayega, aur chhatri bhi layega."),
}


def commands(folder: Path) -> dict[str, list[str]]:
    """The arguments of each command, by name. Their input files are written to `folder`."""
    found = {}
    for name, (language, text) in LINES.items():
        (folder / f"{name}.txt").write_text(f"{text}\n", "utf-8")
        found[f"text-{name}"] = ["text", str(folder / f"{name}.txt"), "--language", language]
    (folder / "book.txt").write_text(f"Chapter 1\n\n{LONG}\n\nChapter 2\n\n{LONG}\n")
    (folder / "book.md").write_text(f"# Home\n\n{LONG}\n\n# Again\n\n{LONG}\n")
    dry_run = ["--dry-run", "--out", str(folder / "out")]
    voice = str(MANIFESTS / "demo" / "synthetic-piper.ogg")
    return found | {
        "run": ["run", "--text", str(folder / "en.txt"), "--language", "en", "--voices", voice, *dry_run],
        "run-demo": ["run", str(MANIFESTS / "demo.toml"), *dry_run],
        "book-text": ["book", str(folder / "book.txt"), "--voice", voice, *dry_run],
        "book-markdown": ["book", str(folder / "book.md"), "--voice", voice, *dry_run],
    }


def timed(*arguments: str) -> tuple[float, float]:
    """The wall and CPU seconds of one Python process."""
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    wall_s, after = time.perf_counter() - start, os.times()
    return wall_s, after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        known = commands(Path(folder))
        if unknown := set(options.names) - known.keys():
            parser.error(f"no command named {min(unknown)}. Choose from: {', '.join(known)}.")
        print(f"{'command':16}{'wall s':>8}{'CPU s':>8}{'x numpy':>9}")
        for name in options.names or known:
            runs = [
                (timed("-c", "import numpy")[1], *timed("-m", "besttake_cli", *known[name]))
                for _ in range(options.repeats + 1)
            ]
            numpy_s, wall_s, cpu_s = map(median, zip(*runs[1:], strict=True))
            print(f"{name:16}{wall_s:8.2f}{cpu_s:8.2f}{cpu_s / numpy_s:9.1f}")


if __name__ == "__main__":
    main()
