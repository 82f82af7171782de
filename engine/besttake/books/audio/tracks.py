"""Lay a book's takes out in time. Chapter marks, subtitles and audio all follow this one timeline."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import log
from statistics import fmean

import numpy as np

from besttake.audio.edit import gap_s
from besttake.books.book import HEAD_S, TAIL_S, Book, Chapter
from besttake.job import Pauses
from besttake.results.lines import FinishedLine
from besttake.search.consistency import pace_of
from besttake.takes import Take

MAX_TRACK_S = 2 * 3_600
"""ACX's limit for one file. A longer chapter goes on in another."""


@dataclass(frozen=True)
class TimedTake:
    take: Take
    text: str
    line: int
    start_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + (self.take.seconds or 0)


@dataclass
class Track:
    """A chapter, or one part of a very long one."""

    chapter: Chapter
    part: int = 1
    takes: list[TimedTake] = field(default_factory=list)
    similarities: list[float] = field(default_factory=list)
    """Speaker similarity between each two consecutive lines of one voice."""
    pace_changes: list[float] = field(default_factory=list)
    """For the same pairs of lines, the absolute log ratio of their speaking rates."""

    @property
    def title(self) -> str:
        return self.chapter.title if self.part == 1 else f"{self.chapter.title} ({self.part})"

    @property
    def seconds(self) -> float:
        return self.takes[-1].end_s + TAIL_S

    def consistency(self) -> tuple[float | None, float | None]:
        """The means of `similarities` and `pace_changes`."""
        return (fmean(self.similarities), fmean(self.pace_changes)) if self.similarities else (None, None)


class ChapterLayout:
    """Lays out one chapter, a line at a time. A line with no usable take leaves only its pause."""

    def __init__(self, chapter: Chapter, pauses: Pauses) -> None:
        self._track, self._start_s = Track(chapter), HEAD_S
        self._pauses_s = deque(each.seconds(pauses) for each in chapter.breaks)
        self._last: FinishedLine | None = None

    def add(self, line: FinishedLine) -> list[Track]:
        """Returns the tracks that are now whole: one that had no room for the line, and one that it ends."""
        whole, track, pause_s = [], self._track, self._pauses_s.popleft()
        if line.kept:
            if track.takes and line.row and self._start_s + line.row.seconds + TAIL_S > MAX_TRACK_S:
                whole.append(track)
                self._track, self._start_s = Track(track.chapter, track.part + 1), HEAD_S
            self._append(line, pause_s)
        elif track.takes:
            self._start_s += pause_s
        return [*whole, self._track] if self._track.takes and not self._pauses_s else whole

    def _append(self, line: FinishedLine, last_pause_s: float) -> None:
        track, last, pauses_s = self._track, self._last, [*line.pauses_s, last_pause_s]
        for take, text, pause_s in zip(line.kept, line.chunks, pauses_s, strict=True):
            track.takes.append(TimedTake(take, text, line.number, self._start_s))
            self._start_s = track.takes[-1].end_s + gap_s(pause_s)
        if last and last.voice == line.voice and len(last.embedding) == len(line.embedding) > 0:
            track.similarities.append(
                float(np.dot(*(np.frombuffer(each.embedding, "<f4") for each in (last, line))))
            )
            track.pace_changes.append(abs(log((pace_of(line.kept) or 1) / (pace_of(last.kept) or 1))))
        self._last = line

    def unfinished(self) -> list[Track]:
        """The track so far, if the chapter's lines have not all come."""
        return [self._track] if self._track.takes and self._pauses_s else []


def lay_out(book: Book, lines: Iterable[FinishedLine], pauses: Pauses) -> Iterator[Track]:
    """The book's tracks. `lines` are all its lines, in order."""
    in_order = iter(lines)
    for chapter in book.chapters:
        layout = ChapterLayout(chapter, pauses)
        for line in islice(in_order, len(chapter.lines)):
            yield from layout.add(line)
        yield from layout.unfinished()
