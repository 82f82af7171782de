"""Remember what each encoded file was made from, so that nothing is encoded twice."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from besttake.books.audio.mastering import AcxLevels
from besttake.keys import file_digest
from besttake.store.takes import TakeStore

_ENCODED = "encoded"
"""Stands for a judge's key in the store's verdicts, where each encoded file's hash and levels are cached."""


@dataclass(frozen=True)
class EncodedFile:
    sha256: str
    levels: AcxLevels | None
    """Only an MP3 has them."""

    def is_at(self, path: Path) -> bool:
        return path.is_file() and file_digest(path) == self.sha256


_ENCODED_FILE = TypeAdapter(EncodedFile)


class EncodingCache:
    """A key is a hash of all that a file is encoded from. Only the store's own thread may use the cache."""

    def __init__(self, store: TakeStore) -> None:
        self._store = store

    def add(self, key: str, encoded: EncodedFile) -> None:
        self._store.add_verdicts(_ENCODED, {key: json.dumps(asdict(encoded)).encode()})

    def find(self, key: str) -> EncodedFile | None:
        stored = self._store.verdict(_ENCODED, key)
        return _ENCODED_FILE.validate_json(stored) if stored else None

    def is_up_to_date(self, key: str, path: Path) -> bool:
        return (encoded := self.find(key)) is not None and encoded.is_at(path)
