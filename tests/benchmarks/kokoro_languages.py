"""How well Kokoro is understood in each language that it might be offered in, from single takes.

The sentences in languages.tsv are model-written. Each is said in two of the voices, and no take is chosen
over another. docs/figures.md has the command and the results.
"""

import csv
from collections import defaultdict
from itertools import cycle
from pathlib import Path
from typing import Annotated

import typer

from besttake.audio.edit import join, trim_and_level
from besttake.engines.kokoro.spec import KokoroSpec, Options
from besttake.engines.protocol import Reference, Request
from besttake.judges.registry import recogniser_spec
from besttake.metrics.error_rates import NO_ERRORS, count_errors
from besttake.models.weights import load
from besttake.text.spoken import spoken_form
from besttake.voices.crops import excerpt
from besttake.voices.recordings import find_voices, load_voices
from besttake.voices.slices import Slicing, cut_slices
from besttake_cli.display.terminal import prepare_process

TAKES_EACH = 2


def main(voices: Path, languages: Annotated[list[str] | None, typer.Argument()] = None):
    prepare_process()
    sentences = defaultdict(list)
    with Path(__file__).with_name("languages.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            sentences[row["language"]] += [row["text"]] * TAKES_EACH
    references = []
    for voice in load_voices(find_voices([voices]).values()):
        first = cut_slices(voice, Slicing())[0]
        references.append((Reference(first.key, first.audio), Reference(voice.key, excerpt(voice))))
    recogniser = load(recogniser_spec("whisper-small", "en"))

    for language in languages or sentences:
        engine, errors = load(KokoroSpec("kokoro", language, Options(learning_steps=0))), NO_ERRORS
        for text, reference in zip(sentences[language], cycle(references), strict=False):
            (take,) = engine.speak([Request(spoken_form(text, language), 0, *reference)])
            (heard,) = recogniser.transcribe([join([trim_and_level(take)], [])], language)
            errors += count_errors(text, heard, language)
        print(f"| {language} | {errors.cer:.1%} | {errors.wer:.1%} | {errors.chars} characters |", flush=True)


if __name__ == "__main__":
    typer.run(main)
