"""What `besttake retake` has set for single lines, which every later search applies.

They are in a plain file, since a user's choice, unlike a take, could not be made again after damage.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from besttake.atomic import replacing
from besttake.keys import content_key
from besttake.results.lines import FinishedLine
from besttake.store.layout import PINS
from besttake.store.lines import FinishedLines
from besttake.takes import Take


@dataclass(frozen=True)
class Override:
    candidates: int = 0
    """The least number of candidates that the line is to have."""
    pin: tuple[Take, ...] = ()
    """The takes of the candidate to keep, whatever it scores."""
    chunks: tuple[str, ...] = ()
    pauses_s: tuple[float, ...] = ()
    """How the line was split when it was pinned."""
    rival: tuple[Take, ...] = ()
    """For one retake, the takes that are kept now. A later release's search might not come to them."""

    @classmethod
    def of(cls, line: FinishedLine) -> Self:
        """The one that a finished line was made under."""
        return cls(line.candidates_made * line.is_retaken).pinning(line, line.unmarked * line.is_pinned)

    def pinning(self, line: FinishedLine, takes: tuple[Take, ...]) -> Self:
        return replace(self, pin=takes, chunks=line.chunks, pauses_s=line.pauses_s)


_OVERRIDES = TypeAdapter(dict[str, Override])


def line_key(language: str, voice_key: str, text: str) -> str:
    """A line's identity. It survives moving the line or renaming the voice, but not editing the text."""
    return content_key(language, voice_key, text)


def read_overrides(store: Path, finished: FinishedLines) -> dict[str, Override]:
    """By line key. If their file is absent or damaged, the finished lines show what they were."""
    try:
        return _OVERRIDES.validate_json((store / PINS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {
            each.key: Override.of(finished.line(each)) for each in finished.entries() if each.has_override
        }


def write_overrides(store: Path, overrides: Mapping[str, Override]) -> None:
    with replacing(store / PINS) as scratch_file:
        scratch_file.write_bytes(_OVERRIDES.dump_json(dict(overrides)))
