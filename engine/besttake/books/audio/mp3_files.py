"""Put chapters' MP3s in the output folder, without changing a finished book until its successor is whole."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

from besttake.atomic import move_into_place
from besttake.books.audio.cache import EncodedFile, EncodingCache
from besttake.books.audio.track_encoder import TrackEncoder
from besttake.books.audio.tracks import Track
from besttake.keys import content_key
from besttake.store.layout import STORE
from besttake.store.outputs import Outputs
from besttake.store.takes import TakeStore

TRACKS = f"{STORE}/tracks"
"""Holds the M4B's chapters, and any MP3 that is waiting to replace one of a finished book."""
_EARLY = "early"
"""Stands for a judge's key in the store's verdicts, which name the MP3s that are in no finished book yet."""

OnReady = Callable[[Track, Path], None]


class Mp3Files:
    """Only the store's own thread may use it."""

    def __init__(self, encoder: TrackEncoder, store: TakeStore, outputs: Outputs, on_ready: OnReady) -> None:
        self._encoder, self._store, self._outputs, self._on_ready = encoder, store, outputs, on_ready
        self._cache = EncodingCache(store)

    def encoded(self, track: Track) -> EncodedFile | None:
        """What an earlier encoding gave, whether or not its file is still there."""
        return self._cache.find(self._encoder.mp3_key(track))

    def paths(self, track: Track) -> tuple[Path, Path]:
        """Its place in the book, and where it waits while a finished book's file is in that place."""
        name, folder = self._encoder.mp3_name(track), self._outputs.folder
        return folder / name, folder / TRACKS / PurePosixPath(name).name

    def place_early(self, track: Track, scratch_file: Path, encoded: EncodedFile) -> None:
        """While the book's other lines are still being spoken."""
        name, (path, waiting) = self._encoder.mp3_name(track), self.paths(track)
        self._outputs.claim([name])
        self._cache.add(self._encoder.mp3_key(track), encoded)
        if path.exists() and not self._store.verdict(_EARLY, content_key(name)):
            move_into_place(scratch_file, waiting)
            self._on_ready(track, waiting)
            return
        self._store.add_verdicts(_EARLY, {content_key(name): name.encode()})
        self._outputs.place(name, scratch_file, is_extra=True)
        self._on_ready(track, path)

    def place(self, track: Track, scratch_file: Path, encoded: EncodedFile) -> None:
        """Once all the lines have been spoken."""
        self._cache.add(self._encoder.mp3_key(track), encoded)
        self._outputs.place(self._encoder.mp3_name(track), scratch_file)
        self._on_ready(track, self.paths(track)[0])

    def reuse(self, track: Track) -> bool:
        """As `place`, for a track that has been encoded already. False if there is no such file."""
        encoded, (path, waiting) = self.encoded(track), self.paths(track)
        if encoded and encoded.is_at(waiting):
            self._outputs.place(self._encoder.mp3_name(track), waiting)
            return True
        return encoded is not None and encoded.is_at(path)

    def mark_finished(self) -> None:
        """From now on, the folder's MP3s are those of a finished book."""
        self._store.forget_verdicts(_EARLY)
