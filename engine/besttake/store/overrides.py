"""What `besttake retake` has set for single lines, which every later run applies."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass

from besttake.keys import content_key
from besttake.store.schema import PIN, durably
from besttake.takes import Take


@dataclass(frozen=True)
class Override:
    candidates: int = 0
    """The least number of candidates that the line is to have."""
    pin: tuple[Take, ...] = ()
    """The takes of the candidate to keep, whatever it scores."""


def line_key(language: str, voice_key: str, text: str) -> str:
    """An override's key. It survives moving the line or renaming the voice, but not editing the text."""
    return content_key(language, voice_key, text)


class Overrides:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def find(self, key: str) -> Override:
        row = self._database.execute("SELECT readings, pin FROM wishes WHERE line = ?", [key]).fetchone()
        return Override(row[0], PIN.validate_json(row[1])) if row else Override()

    def pinned(self) -> list[Take]:
        return [
            take
            for (pin,) in self._database.execute("SELECT pin FROM wishes")
            for take in PIN.validate_json(pin)
        ]

    def add(self, overrides: Mapping[str, Override]) -> None:
        """Written durably, since a user's choice, unlike a take, cannot be made again after a power cut."""
        rows = [
            (key, override.candidates, PIN.dump_json(override.pin).decode())
            for key, override in overrides.items()
        ]
        with durably(self._database):
            self._database.executemany("REPLACE INTO wishes VALUES (?, ?, ?)", rows)
