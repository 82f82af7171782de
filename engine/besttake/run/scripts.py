"""Fit each line to what its engine can say."""

from dataclasses import replace

from besttake.errors import InputError
from besttake.job import Pauses
from besttake.plan import Part
from besttake.run.tally import Tally
from besttake.search.selection import Script
from besttake.text.lines import Line
from besttake.weights import Model


def check_scripts(part: Part, engine: Model, tally: Tally) -> None:
    def script(line: Line) -> Script:
        return write_script(part, engine, line, Pauses())

    if not any(script(line).chunks for line in part.chunks):
        raise InputError(
            f"{next(iter(part.chunks)).place}: {part.engine.name} can say nothing of this or any other "
            f"line in {part.language}. Check --language, or choose another --engine."
        )
    for line in part.chunks:
        if skipped := script(line).skipped:
            shown = " ".join(char if char.isprintable() else f"U+{ord(char):04X}" for char in skipped[:20])
            tally.warn(f"{line.place}: {part.engine.name} cannot say {shown}; the line is flagged.")


def write_script(part: Part, engine: Model, line: Line, pauses: Pauses) -> Script:
    """Characters that the engine lacks are left out of the speech, and so are counted as errors."""
    skipped = part.engine.unspeakable(" ".join(chunk.spoken for chunk in part.chunks[line]), engine.weights)
    removal = str.maketrans("", "", skipped)
    trimmed = (
        replace(chunk, spoken=" ".join(chunk.spoken.translate(removal).split()))
        for chunk in part.chunks[line]
    )
    chunks = tuple(chunk for chunk in trimmed if any(map(str.isalnum, chunk.spoken)))
    pauses_s = tuple(pauses.sentence_s if chunk.ends_sentence else pauses.clause_s for chunk in chunks[:-1])
    return Script(line.text, part.language, chunks, pauses_s, skipped)
