"""Write each chapter's MP3 as soon as its lines are finished, while the rest of the book is spoken."""

import asyncio
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from besttake.atomic import flush
from besttake.books.audio.cache import EncodedFile
from besttake.books.audio.mp3_files import Mp3Files, OnReady
from besttake.books.audio.track_encoder import TrackEncoder
from besttake.books.audio.tracks import ChapterLayout, Track
from besttake.books.book import Book
from besttake.errors import BesttakeError
from besttake.job import Pauses
from besttake.models.devices import cores
from besttake.results.lines import FinishedLine
from besttake.store.outputs import Outputs
from besttake.store.takes import TakeStore

CORES_FOR_EACH_THREAD = 4
"""The rest are left to the workers. Any backlog is encoded on all the cores after the last line."""


class _Encoding(NamedTuple):
    track: Track
    scratch_file: Path
    result: Future[EncodedFile | None]
    """`None` if an earlier run's file is up to date."""


class EarlyChapters:
    """Threads read the takes, encode and hash. The caller's thread alone uses the store's database."""

    def __init__(
        self, book: Book, pauses: Pauses, rate: int, store: TakeStore, outputs: Outputs, on_ready: OnReady
    ) -> None:
        self._pauses, self._scratch = pauses, outputs.scratch
        self._encoder = TrackEncoder(book, rate, store)
        self._files = Mp3Files(self._encoder, store, outputs, on_ready)
        self._by_first_line = {chapter.lines[0].number: chapter for chapter in book.chapters}
        self._layout: ChapterLayout
        self._threads = ThreadPoolExecutor(max(1, cores() // CORES_FOR_EACH_THREAD))
        self._encodings: deque[_Encoding] = deque()
        self._added = asyncio.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """After an interruption or a failure, the MP3s that are whole are kept, and the others dropped."""
        self._encoder.stop()
        self._threads.shutdown(cancel_futures=True)
        # The error that stopped the run is the one to report.
        with suppress(BesttakeError, OSError):
            for each in self._encodings:
                if not (each.result.cancelled() or each.result.exception()):
                    self._place(each)

    def add(self, line: FinishedLine) -> None:
        """Lines come in the book's order, in whole chapters."""
        if chapter := self._by_first_line.get(line.number):
            self._layout = ChapterLayout(chapter, self._pauses)
        for track in self._layout.add(line):
            scratch_file = self._scratch / f"{track.chapter.number}-{track.part}.mp3"
            result = self._threads.submit(self._encode, track, scratch_file, self._files.encoded(track))
            self._encodings.append(_Encoding(track, scratch_file, result))
            self._added.set()

    async def place_when_encoded(self) -> None:
        """In the book's order, until it is cancelled."""
        while True:
            await self._added.wait()
            self._added.clear()
            while self._encodings:
                await asyncio.wrap_future(self._encodings[0].result)
                self._place(self._encodings.popleft())

    def finish(self) -> None:
        """Wait for the tracks that have been begun. The others are left to the `Assembler`."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        while self._encodings:
            if not (each := self._encodings.popleft()).result.cancelled():
                self._place(each)

    def _encode(self, track: Track, scratch_file: Path, earlier: EncodedFile | None) -> EncodedFile | None:
        if earlier and any(map(earlier.is_at, self._files.paths(track))):
            return None
        encoded = self._encoder.encode_mp3(track, scratch_file)
        flush(scratch_file)  # Here, so that the event loop does not wait for the disk.
        return encoded

    def _place(self, encoding: _Encoding) -> None:
        if encoded := encoding.result.result():
            self._files.place_early(encoding.track, encoding.scratch_file, encoded)
