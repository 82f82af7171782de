"""Write an audiobook from its lines' takes. Only the tracks that have changed are encoded."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

from besttake.atomic import move_into_place
from besttake.books.audio.cache import EncodedFile, EncodingCache
from besttake.books.audio.encoders import srt, vtt, write_m4b
from besttake.books.audio.mastering import NOISE_FLOOR_DB, AcxLevels
from besttake.books.audio.mp3_files import TRACKS, Mp3Files, OnReady
from besttake.books.audio.track_encoder import TrackEncoder
from besttake.books.audio.tracks import Track, lay_out
from besttake.books.book import Book, book_file, sample_file, whole_files
from besttake.job import Pauses
from besttake.keys import content_key, digest, file_digest
from besttake.models.devices import cores
from besttake.results.lines import FinishedLine
from besttake.results.rows import ChapterRow
from besttake.store.outputs import Outputs
from besttake.store.takes import TakeStore


@dataclass(frozen=True)
class Assembled:
    paths: Sequence[str] = ()
    chapters: Sequence[ChapterRow] = ()
    files: dict[int, str] = field(default_factory=dict)
    """Each line's MP3, by the line's number."""


class Assembler:
    def __init__(
        self,
        book: Book,
        pauses: Pauses,
        rate: int,
        store: TakeStore,
        outputs: Outputs,
        on_ready: OnReady = lambda track, path: None,
    ) -> None:
        self._book, self._pauses, self._outputs = book, pauses, outputs
        self._encoder, self._cache = TrackEncoder(book, rate, store), EncodingCache(store)
        self._mp3s = Mp3Files(self._encoder, store, outputs, on_ready)

    def assemble(
        self, lines: Iterable[FinishedLine], on_step: Callable[[str], None], warn: Callable[[str], None]
    ) -> Assembled:
        if not (tracks := list(lay_out(self._book, lines, self._pauses))):
            return Assembled()
        names = [self._encoder.mp3_name(track) for track in tracks]
        self._outputs.claim(names)
        levels = self._encode_tracks(tracks, on_step)
        on_step("joining the chapters")
        self._mp3s.mark_finished()
        self._write_m4b(tracks)
        starts = accumulate(map(self._encoder.length, tracks), initial=0)
        starts_s = [start / self._encoder.rate for start in starts]
        for suffix, write in (("srt", srt), ("vtt", vtt)):
            cues = (
                (start_s + timed.start_s, start_s + timed.end_s, timed.text)
                for track, start_s in zip(tracks, starts_s, strict=False)
                for timed in track.takes
            )
            self._outputs.write(book_file(self._book, suffix), "".join(write(cues)).encode())
        rows = []
        for track, name, start_s, found in zip(tracks, names, starts_s, levels, strict=False):
            figures = (
                found.rms_db,
                found.peak_db,
                found.noise_floor_db,
                int(found.meet_acx),
                *track.consistency(),
            )
            rows.append(ChapterRow(track.chapter.number, track.title, name, start_s, track.seconds, *figures))
            if not found.are_in_range:
                warn(f"{name} is outside ACX levels: RMS {found.rms_db} dB, peak {found.peak_db} dB.")
            if found.noise_floor_db > NOISE_FLOOR_DB:
                warn(
                    f"{name} has a noise floor of {found.noise_floor_db} dB, over ACX's {NOISE_FLOOR_DB:g}. "
                    "Takes copy the voice's background, so use a cleaner recording."
                )
        files = {timed.line: name for track, name in zip(tracks, names, strict=True) for timed in track.takes}
        return Assembled(whole_files(self._book) + names, rows, files)

    def write_sample(self, lines: Iterable[FinishedLine]) -> bool:
        """Write the first track as the sample MP3. False if no line has a take."""
        tracks = list(lay_out(self._book, lines, self._pauses))
        for track in tracks[:1]:
            self._encoder.encode_mp3(track, staged := self._outputs.scratch / "sample.mp3")
            self._outputs.place(sample_file(self._book), staged, is_extra=True)
        return bool(tracks)

    def _encode_tracks(self, tracks: Sequence[Track], on_step: Callable[[str], None]) -> list[AcxLevels]:
        """Encode the stale tracks in threads. Only the calling thread writes to the store."""
        scratch, encoder = self._outputs.scratch, self._encoder
        with ThreadPoolExecutor(cores()) as threads:
            try:
                mp3s, aacs = {}, {}
                for index, track in enumerate(tracks):
                    if not self._mp3s.reuse(track):
                        mp3s[index] = threads.submit(encoder.encode_mp3, track, scratch / f"{index}.mp3")
                    if not self._cache.is_up_to_date(encoder.aac_key(track), self._aac(track)):
                        aacs[index] = threads.submit(encoder.encode_aac, track, scratch / f"{index}.m4a")
                for index, track in enumerate(tracks):
                    on_step(f"encoding chapter {index + 1} of {len(tracks)}")
                    if mp3 := mp3s.get(index):
                        self._mp3s.place(track, scratch / f"{index}.mp3", mp3.result())
                    self._outputs.keep(encoder.mp3_name(track))
                    if aac := aacs.get(index):
                        self._cache.add(encoder.aac_key(track), aac.result())
                        move_into_place(scratch / f"{index}.m4a", self._aac(track))
            finally:
                encoder.stop()
                threads.shutdown(cancel_futures=True)
        for stale in set((self._outputs.folder / TRACKS).iterdir()) - set(map(self._aac, tracks)):
            stale.unlink()
        return [mp3.levels for mp3 in map(self._mp3s.encoded, tracks) if mp3 and mp3.levels]

    def _write_m4b(self, tracks: Sequence[Track]) -> None:
        name, encoder = book_file(self._book, "m4b"), self._encoder
        tags = encoder.tags() | {"title": self._book.title, "media_type": "2"}
        key = content_key(
            [(track.title, encoder.aac_key(track)) for track in tracks], tags, digest(self._book.cover)
        )
        if not self._cache.is_up_to_date(key, self._outputs.folder / name):
            staged = self._outputs.scratch / "book.m4b"
            parts = [(track.title, self._aac(track), encoder.length(track)) for track in tracks]
            write_m4b(staged, parts, encoder.rate, tags, self._book.cover)
            self._cache.add(key, EncodedFile(file_digest(staged), None))
            self._outputs.place(name, staged)
        self._outputs.keep(name)

    def _aac(self, track: Track) -> Path:
        return self._outputs.folder / TRACKS / f"{self._encoder.aac_key(track)}.m4a"
