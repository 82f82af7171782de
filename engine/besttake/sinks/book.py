"""Write finished lines as an audiobook: each chapter's MP3 as it is ready, and the whole book at the end."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from besttake.books.audio.assembler import Assembled, Assembler
from besttake.books.audio.early_chapters import EarlyChapters
from besttake.books.audio.tracks import Track
from besttake.books.book import book_files
from besttake.job import Pauses
from besttake.plan.folder import Changes, Place
from besttake.results.lines import FinishedLine
from besttake.run.context import Run
from besttake.run.events import ChapterReady, Noted
from besttake.sinks.folder import FolderSink, Match
from besttake.sinks.tables import BOOK_TABLES
from besttake.store.lines import LineEntry


class BookSink(FolderSink):
    """The book's pauses between lines, its sample rate and its tags are those of the folder's last job."""

    tables = BOOK_TABLES

    def __init__(self, run: Run, match: Match) -> None:
        super().__init__(run, match)
        self._encoding = ExitStack()

    def close(self) -> None:
        self._encoding.close()

    def _start(self, changes: Changes) -> None:
        assert changes.plan.book
        last = self._lines.jobs[max(self._lines.jobs)]
        self._book = changes.plan.book
        self._parts = (
            self._book,
            Pauses(**last.settings["pauses"]),
            last.described["rate"],
            self._takes,
            self._outputs,
        )
        self._encoding.close()
        self._early = self._encoding.enter_context(EarlyChapters(*self._parts, self._announce))
        self.background = [self._early.place_when_encoded]
        edited = {place.chapter or 0 for place in changes.places if not (place.is_chosen or place.stays)}
        if edited and not changes.job:
            numbers = ", ".join(map(str, sorted(edited)))
            self._progress.emit(Noted(f"Begun or edited, so brought up to date too: chapter {numbers}."))

    def _on_ready(self, place: Place, line: FinishedLine) -> None:
        super()._on_ready(place, line)
        if place.is_chosen:
            self._early.add(line)

    def _assemble(self, entries: Sequence[LineEntry]) -> Assembled:
        self._progress.begin("encoding the last chapters")
        self._early.finish()
        self._encoding.close()
        assembler = Assembler(*self._parts, self._announce)
        return assembler.assemble(self._lines.lines(entries), self._progress.begin, self._progress.warn)

    def _expected(self, entries: Sequence[LineEntry]) -> Sequence[str]:
        return book_files(self._book)

    def _announce(self, track: Track, path: Path) -> None:
        self._progress.emit(ChapterReady(track.chapter.number, track.title, path))
