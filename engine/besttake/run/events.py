"""The events that a run reports to its caller as it goes. The library prints nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from besttake.results.lines import FinishedLine


@dataclass(frozen=True)
class Started:
    """Every check has passed, and work begins."""


@dataclass(frozen=True)
class Noted:
    message: str


@dataclass(frozen=True)
class Warned:
    message: str


@dataclass(frozen=True)
class Progressed:
    activity: str
    takes_done: int
    """Of the plan's takes, whether made or found in the store."""
    is_replay: bool
    """Whether everything so far has come from the store."""
    share: float | None = None
    """Of the activity itself, from 0 to 1, if it is a long one that makes no takes."""


@dataclass(frozen=True)
class LineFinished:
    """Lines finish in the job's order. One with no usable take has only its flags."""

    language: str
    voice: str
    line: int
    text: str
    flags: str
    path: Path | None = None
    """Its WAV, which is whole by now. A book's lines have none."""
    heard: str | None = None
    cer: float | None = None
    wer: float | None = None
    similarity: float | None = None
    score: float | None = None
    seconds: float | None = None
    quality: float | None = None
    first_quality: float | None = None

    @classmethod
    def of(cls, line: FinishedLine, path: Path | None = None) -> "LineFinished":
        names = "heard", "cer", "wer", "similarity", "score", "seconds", "quality", "first_quality"
        figures = {name: getattr(line.row, name) for name in names} if line.row else {}
        return cls(line.language, line.voice, line.number, line.text, line.flags, path, **figures)


@dataclass(frozen=True)
class RowRefused:
    """A row of a stream cannot be spoken. It keeps its line's number, and the other rows go on."""

    line: int
    error: str


@dataclass(frozen=True)
class ChapterReady:
    """A chapter's MP3, or one part of a very long chapter, has been encoded."""

    chapter: int
    title: str
    path: Path
    """It is whole by now. One that is to replace a finished book's is in the store until the run ends."""


Event = Started | Noted | Warned | Progressed | LineFinished | RowRefused | ChapterReady
OnEvent = Callable[[Event], None]
