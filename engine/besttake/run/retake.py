"""Change single lines of a finished run: more takes of them, or the take that a person prefers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from besttake.errors import InputError
from besttake.job import override
from besttake.plan import Plan, plan_job
from besttake.reviews import LineReview
from besttake.run.saved_job import load_saved_job
from besttake.store.database import open_database
from besttake.store.outputs import existing_store
from besttake.store.review import read_lines, read_run
from besttake.store.wishes import Wish, Wishes
from besttake.takes import Flag, Take

MORE_TAKES = 8


@dataclass(frozen=True)
class Choice:
    """Which of a run's lines are meant."""

    numbers: Collection[int] = ()
    flagged: bool = False
    voice: str | None = None
    language: str | None = None

    def find(self, folder: Path) -> list[LineReview]:
        def is_meant(line: LineReview) -> bool:
            # More takes cannot supply what the engine cannot say.
            may_mend = set(line.flags.split()) - {Flag.CHARACTERS_SKIPPED, Flag.NOTHING_TO_SAY}
            is_named = line.line in self.numbers or (self.flagged and bool(may_mend))
            return is_named and self.voice in (None, line.voice) and self.language in (None, line.language)

        if not (self.numbers or self.flagged):
            raise InputError("No line is named. Give --line N, as the report shows it, or --flagged.")
        lines = list(filter(is_meant, read_lines(existing_store(folder))))
        if absent := set(self.numbers) - {line.line for line in lines}:
            narrowed = "".join(f" in {each}" for each in (self.voice, self.language) if each)
            raise InputError(f"{folder}: there is no line {min(absent)}{narrowed}. The report lists them.")
        return lines


@dataclass(frozen=True)
class Retake:
    plan: Plan
    wishes: Mapping[str, Wish]


def plan_retake(
    folder: Path,
    lines: Collection[LineReview],
    takes: int = MORE_TAKES,
    pick: int | None = None,
    unpin: bool = False,
    flags: Mapping[str, Any] | None = None,
) -> Retake:
    """`takes` are counted from the last finished run, so an interrupted retake can simply be repeated."""
    if pick is not None and len(lines) != 1:
        raise InputError(
            f"--pick is for one line, and this names {len(lines)}. "
            "Give one --line, with its --voice or --language."
        )
    store = existing_store(folder)
    with open_database(store, to_write=False) as database:
        wishes = {line.key: Wishes(database).find(line.key) for line in lines}
    for line in lines:
        wish = wishes[line.key]
        if pick is not None:
            wishes[line.key] = replace(wish, pin=_picked(line, pick))
        elif unpin:
            wishes[line.key] = replace(wish, pin=())
        else:
            wishes[line.key] = replace(wish, readings=line.readings_made + takes)
    run = read_run(store)
    job = load_saved_job(folder, run)
    if flags:
        # Workers are where the flags say, and nowhere that they were last night.
        job = override(job.model_copy(update={"device": [], "ray": None}), flags)
    plan = plan_job(job)
    if plan.lines_key != run.lines_key:
        raise InputError(
            f"{folder}: its text has changed since the run. Repeat the run, and see its new report."
        )
    return Retake(plan, wishes)


def _picked(line: LineReview, number: int) -> tuple[Take, ...]:
    readings = {reading.number: reading.takes for reading in line.readings}
    if number not in readings:
        choices = f"Choose from: {', '.join(map(str, sorted(readings)))}." if readings else "Try more takes."
        raise InputError(f"Line {line.line} has no usable take {number}. {choices}")
    return readings[number]
