"""Run the demo in a pseudo-terminal, and write the README's screenshot and audio sample from that run.

    uv run python scripts/record_demo.py

It writes docs/demo.svg and docs/demo.mp3. The screenshot shows how long the run took, so use an idle machine,
with the demo's models already cached.
"""

import contextlib
import io
import os
import pty
import re
import shutil
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from besttake.audio.encode import from_bytes, to_bytes
from besttake.audio.sound import Audio

ROOT = Path(__file__).parents[1]
ARGUMENTS = ["run", "manifests/demo.toml"]
SAMPLE_FILES = [
    "en/en_001_synthetic-piper.wav",
    "en/en_002_synthetic-piper.wav",
    "fr/fr_001_synthetic-piper.wav",
]
PAUSE_S = 0.3
COLUMNS = 100
CURSOR_UP, ERASE_ROW = "\x1b[1A", "\x1b[2K"
# rich's own template fetches a web font.
SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{
    font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace;
    font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g>
</g>
</svg>
"""


def run_in_terminal(folder: Path) -> str:
    """Return all that the demo printed, control codes included."""
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, COLUMNS))
    environment = os.environ | {"TERM": "xterm-256color", "COLUMNS": str(COLUMNS)}
    environment.pop("NO_COLOR", None)
    command = [Path(sys.executable).with_name("besttake"), *ARGUMENTS]
    printed = b""
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=terminal, stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        # On Linux, reading a terminal that has been closed is an error.
        with contextlib.suppress(OSError):
            while block := os.read(reader, 4096):
                printed += block
    os.close(reader)
    if process.returncode:
        sys.exit(f"{printed.decode()}\nThe demo exited with {process.returncode}.")
    return printed.decode()


def final_screen(printed: str) -> str:
    """Return the text that stays on the screen once the progress bar has erased itself."""
    rows = [""]
    for piece in re.split(f"(\n|{re.escape(CURSOR_UP)}|{re.escape(ERASE_ROW)})", printed.replace("\r", "")):
        if piece == "\n":
            rows.append("")
        elif piece == CURSOR_UP:
            rows.pop()
        elif piece == ERASE_ROW:
            rows[-1] = ""
        else:
            rows[-1] += piece
    return "\n".join(rows).rstrip()


def screenshot(screen: str) -> str:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text.assemble(("$ ", "green"), (f"besttake {' '.join(ARGUMENTS)}", "bold")))
    console.print(Text.from_ansi(screen))
    return console.export_svg(title="", theme=MONOKAI, code_format=SVG, unique_id="demo")


def sample(out: Path) -> bytes:
    lines = [from_bytes((out / name).read_bytes()) for name in SAMPLE_FILES]
    rate = lines[0].rate
    samples = np.concatenate([np.pad(line.samples, (0, round(PAUSE_S * rate))) for line in lines])
    return to_bytes(Audio(samples, rate), "MP3")


def main() -> None:
    # In a fresh folder no take is reused, and every path that is printed is relative.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(ROOT / "manifests", folder / "manifests")
        screen = final_screen(run_in_terminal(folder))
        print(screen)
        if re.search(r"(?<!\S)/\w", Text.from_ansi(screen).plain):
            sys.exit("The demo printed an absolute path, so nothing was written.")
        (ROOT / "docs/demo.mp3").write_bytes(sample(folder / "outputs/demo"))
    (ROOT / "docs/demo.svg").write_text(screenshot(screen), encoding="utf-8")


if __name__ == "__main__":
    main()
