"""Render a minute of a book, to hear before a night is spent on the rest."""

from pathlib import Path

from besttake.books.audio.assembler import Assembler
from besttake.books.names import sample_file
from besttake.errors import BesttakeError
from besttake.plan.plan import Plan
from besttake.results.lines import FinishedLine, FlaggedLine
from besttake.run.context import open_run
from besttake.run.events import OnEvent
from besttake.run.scheduler import speak_lines


def render_sample(plan: Plan, on_event: OnEvent) -> tuple[Path, list[FlaggedLine]]:
    """The whole book will have the use of its takes. A finished book in the same folder is left as it is."""
    book = plan.book
    assert book, "the plan is of a book's sample"
    with open_run(plan, on_event) as run:
        run.outputs.claim([sample_file(book)], plan.inputs)
        lines: list[FinishedLine] = []
        speak_lines(run, None, lines.append)
        assembler = Assembler(book, plan.job.pauses, plan.rate, run.store, run.outputs)
        if not assembler.write_sample(sorted(lines, key=lambda line: line.review.line)):
            raise BesttakeError("No line of the sample has a usable take. Try another voice or --engine.")
    return plan.job.out / sample_file(book), [line.flagged for line in lines if line.flagged]
