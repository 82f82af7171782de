"""CER for each kind of Hinglish input, spoken by kokoro with and without transliteration.

hinglish.tsv is model-written. Transcripts are compared with its Devanagari column, so that a word which the
transliteration gets wrong is not marked right. docs/figures.md has the command and the results.
"""

import csv
from collections import defaultdict
from pathlib import Path
from statistics import median

import typer

from besttake.job import load_job
from besttake.metrics.error_rates import NO_ERRORS, count_errors
from besttake.plan.plan import plan_job
from besttake.run.render import render
from besttake_cli.display.terminal import prepare_process


def read_rows(path, **dialect):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def main(voices: list[Path], out: Path = Path("outputs/hinglish")):
    prepare_process()
    sentences = read_rows(Path(__file__).with_name("hinglish.tsv"), delimiter="\t")
    out.mkdir(parents=True, exist_ok=True)
    (out / "lines.txt").write_text("\n".join(row["text"] for row in sentences), encoding="utf-8")
    job = {"text": out / "lines.txt", "language": "hi", "voices": voices, "out": out / "run", "preset": "cpu"}
    # One take of each line, so that the recogniser chooses nothing.
    job |= {"takes": 1, "extra_takes": 0, "audition": 0}

    errors = defaultdict(lambda: defaultdict(list))
    for transliterate in (False, True):
        render(plan_job(load_job(None, job | {"transliterate": transliterate})))
        heard = {
            (row["voice"], int(row["line"])): row["heard"] for row in read_rows(out / "run/metrics/lines.csv")
        }
        for voice in voices:
            for number, row in enumerate(sentences, 1):
                found = count_errors(row["devanagari"], heard.get((voice.stem, number), ""), "hi")
                errors[row["kind"]][transliterate].append(found)
    print("| Input | As typed: all, median line | Transliterated |")
    for kind, each in errors.items():
        cells = (f"{sum(arm, NO_ERRORS).cer:.0%}, {median(e.cer for e in arm):.0%}" for arm in each.values())
        print(f"| {kind} |", " | ".join(cells), "|")


if __name__ == "__main__":
    typer.run(main)
