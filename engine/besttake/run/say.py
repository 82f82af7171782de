"""Speak a short text into one sound, with no output folder. Only the voice's audition is cached."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from besttake.audio.edit import EDGE_S, gap_s, join
from besttake.audio.sound import Audio
from besttake.errors import BesttakeError, InputError
from besttake.job import NARRATED, load_job, with_defaults
from besttake.plan.assignments import GivenLines, job_lines
from besttake.plan.plan import Plan, plan_job
from besttake.results.lines import FinishedLine, FlaggedLine
from besttake.results.rows import VoiceRow
from besttake.results.summary import VoiceTotals
from besttake.run.audition_cache import load_audition, save_audition
from besttake.run.context import open_run
from besttake.run.events import LineFinished, OnEvent
from besttake.run.scheduler import speak_lines
from besttake.run.session import Session
from besttake.text.duration import spoken_seconds
from besttake.text.lines import Line
from besttake.text.paragraphs import split_paragraph

DEFAULTS = {"takes": 4, "audition": 6, "language": "en"}
"""Smaller than a run's, since someone is waiting."""
LONGEST_S = 3_600
SHORTEST_SENTENCE_S = 1.5
"""A shorter one is spoken with the next, since the judges are unsure of so little."""


@dataclass(frozen=True)
class Utterance:
    """What `besttake.say` returns."""

    audio: Audio
    flagged: list[FlaggedLine]
    """A sentence that is not `written` is missing from the audio."""
    takes_made: int
    takes_reused: int
    sentences: list[LineFinished]
    """Each with the number of the line that it is in."""
    totals: VoiceRow


@contextmanager
def plan_say(text: str, flags: Mapping[str, Any], job_file: Path | None = None) -> Iterator[Plan]:
    """The plan's lines are sentences. Its store is temporary, so any number can be carried out at once."""
    # A row of nothing but punctuation is passed over, since no file has to keep its number.
    if not (rows := [row for row in text.splitlines() if any(map(str.isalnum, row))]):
        raise InputError("There is nothing to say. Give some text, as an argument or on standard input.")
    if sum(map(spoken_seconds, rows)) > LONGEST_S:
        raise InputError("That is over an hour of speech, and say cannot resume. Use besttake book, or run.")
    with TemporaryDirectory(prefix="besttake-") as folder:
        job = load_job(job_file, {**flags, "lines": rows, "out": folder}, DEFAULTS)
        ((language, lines),) = job_lines(job).items()
        pieces = [(line, sentence) for line in lines for sentence in _sentences(line, language)]
        sentences = [Line(number, text, line.place) for number, (line, text) in enumerate(pieces, 1)]
        job = with_defaults(job, NARRATED if len(sentences) > 1 else {})
        job = job.model_copy(update={"audit": None})  # Nothing here would report it.
        plan = plan_job(job, given=GivenLines(sentences, checks_language=True))
        if len(plan.slices) > 1:
            raise InputError(
                f"There are {len(plan.slices)} voices, and say speaks in one. Give one recording."
            )
        yield replace(plan.awaited(), caches_audition=True, reports_gain=False)


def _sentences(line: Line, language: str) -> list[str]:
    found: list[str] = []
    for sentence in split_paragraph(line.text, language, line.lexicon):
        if found and spoken_seconds(found[-1]) < SHORTEST_SENTENCE_S:
            found[-1] += sentence
        else:
            found.append(sentence)
    if len(found) > 1 and spoken_seconds(found[-1]) < SHORTEST_SENTENCE_S:
        found[-2:] = ["".join(found[-2:])]
    return [sentence.strip() for sentence in found]


def say_planned(
    plan: Plan,
    on_event: OnEvent,
    session: Session | None = None,
    on_audio: Callable[[Audio], None] | None = None,
) -> Utterance:
    """`on_audio` gets the sound piece by piece, as each sentence is chosen."""
    (part,), (voice,) = plan.parts, plan.slices
    by_row = groupby(part.chunks, lambda line: line.place)
    rows = {line.number: row for row, (_, lines) in enumerate(by_row, 1) for line in lines}
    pieces: list[Audio] = []
    sentences: list[LineFinished] = []
    flagged: list[FlaggedLine] = []
    totals = VoiceTotals()

    def add(piece: Audio) -> None:
        pieces.append(piece)
        if on_audio:
            on_audio(piece)

    def on_line(line: FinishedLine) -> None:
        if takes := [run.store.audio(take).at_rate(plan.rate) for take in line.kept]:
            before_s = gap_s(plan.job.pauses.sentence_s) if pieces else EDGE_S
            add(join(takes, line.review.pauses_s, before_s, after_s=0))
        totals.add(line)
        sentences.append(replace(LineFinished.of(line), line=rows[line.review.line]))
        if line.flagged:
            flagged.append(replace(line.flagged, line=rows[line.review.line]))
        on_event(sentences[-1])

    with open_run(plan, on_event) as run:
        load_audition(run)
        speak_lines(run, session, on_line, lambda review: save_audition(run), first_alone=True)
    if not pieces:
        raise BesttakeError(
            f"No usable take was made ({flagged[0].flags}). Try more --takes, or another voice."
        )
    add(Audio(np.zeros(round(EDGE_S * plan.rate), np.float32), plan.rate))
    audio = Audio(np.concatenate([piece.samples for piece in pieces]), plan.rate)
    made, reused = run.progress.takes_made, run.progress.takes_reused
    return Utterance(audio, flagged, made, reused, sentences, totals.row(part.language, voice.name))
