"""Fit each line to what its engine can say."""

from dataclasses import replace

from besttake.errors import InputError
from besttake.job import Pauses
from besttake.plan import Part
from besttake.run.tally import Tally
from besttake.search.selection import Script
from besttake.text.lines import Line


def write_scripts(part: Part, pauses: Pauses, tally: Tally) -> dict[Line, Script]:
    """Characters that the engine lacks are left out of the speech, reported, and counted as errors."""
    scripts = {line: _script(part, line, pauses) for line in part.chunks}
    if not any(script.chunks for script in scripts.values()):
        raise InputError(
            f"{next(iter(scripts)).place}: {part.engine.name} can say nothing of this or any other line in "
            f"{part.language}. Check --language, or choose another --engine."
        )
    for line, script in scripts.items():
        if script.skipped:
            shown = " ".join(
                char if char.isprintable() else f"U+{ord(char):04X}" for char in script.skipped[:20]
            )
            tally.warn(f"{line.place}: {part.engine.name} cannot say {shown}; the line is flagged.")
    return scripts


def _script(part: Part, line: Line, pauses: Pauses) -> Script:
    skipped = part.engine.unspeakable(" ".join(chunk.spoken for chunk in part.chunks[line]))
    removal = str.maketrans("", "", skipped)
    trimmed = (
        replace(chunk, spoken=" ".join(chunk.spoken.translate(removal).split()))
        for chunk in part.chunks[line]
    )
    chunks = tuple(chunk for chunk in trimmed if any(map(str.isalnum, chunk.spoken)))
    pauses_s = tuple(pauses.sentence_s if chunk.ends_sentence else pauses.clause_s for chunk in chunks[:-1])
    return Script(line.text, part.language, chunks, pauses_s, skipped)
