"""Fit each line to what its engines can say."""

from collections.abc import Mapping
from dataclasses import replace

from besttake.errors import LanguageError, OnWarning
from besttake.job import Pauses
from besttake.plan.downloads import Models
from besttake.plan.plan import LanguagePart, Plan
from besttake.search.candidates import PreparedLine
from besttake.text.chunks import signs_left_out
from besttake.text.lines import Line


def check_speakable(plan: Plan, models: Mapping[str, Models]) -> None:
    for part in plan.parts:
        lines = plan.assignments.lines[part.language]
        if not any(prepare_line(part, models[part.language], line, Pauses()).chunks for line in lines):
            raise LanguageError(
                f"{lines[0].place}: {' or '.join(part.specs.engines)} can say nothing of this or any "
                f"other line in {part.language}. Check --language, or choose another --engine."
            )


def warn_of_unspeakable(plan: Plan, models: Mapping[str, Models], warn: OnWarning) -> None:
    for part in plan.parts:
        for line in dict.fromkeys(line for voice in plan.slices for line in plan.lines(part, voice)):
            each = prepare_line(part, models[part.language], line, Pauses())
            # The plan has already warned of the signs that have no word.
            if lacking := each.skipped.removesuffix(signs_left_out(part.chunks(line))):
                shown = " ".join(
                    char if char.isprintable() else f"U+{ord(char):04X}" for char in lacking[:20]
                )
                warn(f"{line.place}: {each.engines[0]} cannot say {shown}; the line is flagged.")


def prepare_line(part: LanguagePart, models: Models, line: Line, pauses: Pauses) -> PreparedLine:
    """A line goes to the engines that can say the most of it. What they lack counts as errors."""
    spoken = " ".join(chunk.spoken for chunk in part.chunks(line))
    lacks = {
        label: engine.unspeakable(spoken, models.engines[label].weights)
        for label, engine in part.specs.engines.items()
    }
    skipped = min(lacks.values(), key=len)
    removal = str.maketrans("", "", skipped)
    trimmed = (
        replace(chunk, spoken=" ".join(chunk.spoken.translate(removal).split()))
        for chunk in part.chunks(line)
    )
    chunks = tuple(chunk for chunk in trimmed if any(map(str.isalnum, chunk.spoken)))
    pauses_s = tuple(pauses.sentence_s if chunk.ends_sentence else pauses.clause_s for chunk in chunks[:-1])
    engines = tuple(label for label, lacking in lacks.items() if set(lacking) == set(skipped))
    left_out = skipped + signs_left_out(part.chunks(line))
    return PreparedLine(line.text, part.language, chunks, pauses_s, left_out, engines, line.lexicon)
