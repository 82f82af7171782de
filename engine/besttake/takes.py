"""A take as it is asked for and as it came out, and what can be wrong with one."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Flag(StrEnum):
    """What is wrong with a take or a line. The values are what the CSVs show."""

    # A take with one of these is broken, and is never written.
    ERROR = "error"
    NOT_FINITE = "not_finite"
    SILENT = "silent"
    CUT_SHORT = "cut_short"
    TOO_LONG = "too_long"

    # A take with one of these is doubtful: the evidence can mislead, so it is written if nothing is better.
    ABRUPT_END = "abrupt_end"
    ENDING_LOST = "ending_lost"
    WORDS_ADDED = "words_added"

    MISHEARD = "misheard"

    # These describe a line.
    CHARACTERS_SKIPPED = "characters_skipped"
    UNLIKE_THE_REST = "unlike_the_rest"
    NOTHING_TO_SAY = "nothing_to_say"
    NO_USABLE_TAKE = "no_usable_take"


BROKEN = frozenset({Flag.ERROR, Flag.NOT_FINITE, Flag.SILENT, Flag.CUT_SHORT, Flag.TOO_LONG})
DOUBTFUL = frozenset({Flag.ABRUPT_END, Flag.ENDING_LOST, Flag.WORDS_ADDED})


def format_flags(flags: Iterable[Flag]) -> str:
    return " ".join(sorted(flags))


class Origin(NamedTuple):
    """What a take comes from: one engine, prompted with one slice."""

    engine: str
    slice_key: str


@dataclass(frozen=True)
class Order:
    """What the search asks for: one take. The language and voice are those of the search."""

    spoken: str
    origin: Origin
    attempt: int = 0
    """Counts the times that the line has been spoken from this origin."""
    retry: int = 0
    """Counts the times that this chunk has been redone alone, within that attempt."""
    variant: str = ""
    """One of its engine's variants. A search leaves it empty, to get the one chosen for the voice."""


@dataclass(frozen=True)
class Take:
    """One chunk, spoken once. Its audio is in the store, under its key."""

    key: str
    order: Order
    flag: Flag | None
    """What was wrong with the audio itself, before any judge was run."""
    audio_sha256: str | None = None
    """A broken take has no audio."""
    seconds: float | None = None

    @property
    def is_broken(self) -> bool:
        return self.flag in BROKEN
