"""`say`: speak a short text into one sound, with no output folder. Only the voice's audition is cached."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from besttake.audio.edit import EDGE_S, gap_s, join
from besttake.audio.sound import Audio
from besttake.errors import BesttakeError, InputError
from besttake.job import NARRATED, load_job, with_defaults
from besttake.plan.assignments import GivenLines, assign, job_lines
from besttake.plan.plan import Plan, plan_job
from besttake.results.lines import FinishedLine, FlaggedLine
from besttake.results.rows import VoiceRow
from besttake.results.summary import VoiceTotals
from besttake.run.context import Policy, Run
from besttake.run.events import LineFinished, OnEvent
from besttake.run.pipeline import Sink, speak
from besttake.run.session import Session
from besttake.text.duration import spoken_seconds
from besttake.text.lines import Line
from besttake.text.paragraphs import split_paragraph

DEFAULTS = {"takes": 4, "audition": 6, "language": "en"}
"""Smaller than a run's, since someone is waiting."""
LATENCY = Policy(
    in_text_order=True, awaited_lines=inf, first_alone=True, reports_gain=False, caches_audition=True
)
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
        plan = plan_job(job, assignments=assign(job, text=GivenLines(sentences, checks_language=True)))
        if len(plan.slices) > 1:
            raise InputError(
                f"There are {len(plan.slices)} voices, and say speaks in one. Give one recording."
            )
        yield replace(plan.awaited(), unauditioned=())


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
    return speak([plan], LATENCY, partial(_SoundSink, on_audio=on_audio), on_event, session)


class _SoundSink(Sink[Utterance]):
    def __init__(self, run: Run, on_audio: Callable[[Audio], None] | None) -> None:
        self._run, self._rate, self._on_audio = run, run.plan.rate, on_audio
        ((self._names, lines),) = run.plan.to_speak.items()
        by_row = enumerate(groupby(lines, lambda line: line.place), 1)
        self._rows = {line.number: row for row, (_, sentences) in by_row for line in sentences}
        self._pieces, self._sentences, self._flagged = (
            list[Audio](),
            list[LineFinished](),
            list[FlaggedLine](),
        )
        self._totals = VoiceTotals()

    def add(self, line: FinishedLine) -> None:
        if takes := [self._run.store.takes.audio(take).at_rate(self._rate) for take in line.kept]:
            before_s = gap_s(self._run.plan.job.pauses.sentence_s) if self._pieces else EDGE_S
            self._play(join(takes, line.pauses_s, before_s, after_s=0))
        line = line.placed(line.voice, self._rows[line.number], None)
        self._totals.add(line)
        self._sentences.append(LineFinished.of(line))
        self._flagged += filter(None, [line.flagged])
        self._run.progress.emit(self._sentences[-1])

    def finish(self) -> Utterance:
        if not self._pieces:
            flags = self._flagged[0].flags
            raise BesttakeError(f"No usable take was made ({flags}). Try more --takes, or another voice.")
        self._play(Audio(np.zeros(round(EDGE_S * self._rate), np.float32), self._rate))
        audio = Audio(np.concatenate([piece.samples for piece in self._pieces]), self._rate)
        made, reused = self._run.progress.takes_made, self._run.progress.takes_reused
        return Utterance(audio, self._flagged, made, reused, self._sentences, self._totals.row(*self._names))

    def _play(self, piece: Audio) -> None:
        self._pieces.append(piece)
        if self._on_audio:
            self._on_audio(piece)
