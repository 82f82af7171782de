"""How many lines of one to three words the cpu preset's recogniser hears exactly, from one take each.

The lines are model-written. Each voice is cloned from its first 45 s, as in likeness.py.
"""

import csv
import sys
from pathlib import Path
from typing import Annotated

sys.path.insert(0, str(Path(__file__).parents[2]))

import typer

import besttake
from besttake_cli.display.terminal import prepare_process
from tests.benchmarks.likeness import clone, each_voice

LINES = (
    "No!|Yes.|Only me.|Stop.|Why not?|Thank you.|Come here!|Good night.|Of course.|Never.|Who is it?|I see."
    "|Very well.|Not yet.|Help me!|What?|Go on.|It is late.|Perhaps.|Chapter one."
).split("|")
ONE_TAKE = {"takes": 1, "extra_takes": 0, "audition": 0}


def main(
    data: Path,
    only: Annotated[list[str] | None, typer.Option(help="A voice's name. Repeatable.")] = None,
    out: Path = Path("outputs/short-lines"),
):
    prepare_process()
    with besttake.Session() as session:
        for name, voice, _, _ in each_voice(data, "en", only, 0):
            clone(session, voice, LINES, "en", out / name, ONE_TAKE)
            with (out / name / "run/metrics/lines.csv").open(encoding="utf-8") as file:
                wrong = {row["text"]: row["heard"] for row in csv.DictReader(file) if float(row["cer"])}
            print(f"{name}: {len(LINES) - len(wrong)} of {len(LINES)}", wrong, flush=True)


if __name__ == "__main__":
    typer.run(main)
