"""Hold a run's finished lines on disk, for the files that can be written only once all are known."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from besttake.outliers import outliers
from besttake.results import FlaggedLine, SpokenLine
from besttake.takes import Flag, spell


class Spool:
    def __init__(self, scratch: Path, by_number: bool) -> None:
        """Lines come back in the order in which they were added or, for a book, `by_number`."""
        self._file = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115
        self._by_number = by_number
        self._offsets: list[tuple[int, int]] = []
        self._figures: dict[tuple[str, str], dict[int, tuple[float, float]]] = defaultdict(dict)

    def add(self, line: SpokenLine) -> None:
        offset, row = self._file.tell(), line.result.row
        self._offsets.append((line.review.line * self._by_number, offset))
        if row and row.similarity is not None and not row.pinned:
            self._figures[row.language, row.voice][offset] = row.seconds, row.similarity
        pickle.dump(line, self._file)

    def __iter__(self) -> Iterator[SpokenLine]:
        """Each with the one flag that depends on the others."""
        unlike = set().union(*map(outliers, self._figures.values()))
        for _, offset in sorted(self._offsets):
            self._file.seek(offset)
            line = pickle.load(self._file)
            yield _as_unlike(line) if offset in unlike else line

    def close(self) -> None:
        self._file.close()


def _as_unlike(line: SpokenLine) -> SpokenLine:
    review = line.review
    flags = spell([*map(Flag, review.flags.split()), Flag.UNLIKE_THE_REST])
    flagged = FlaggedLine(review.language, review.voice, review.line, flags, written=True)
    row = line.result.row and replace(line.result.row, flags=flags)
    return replace(
        line, result=replace(line.result, flagged=flagged, row=row), review=replace(review, flags=flags)
    )
