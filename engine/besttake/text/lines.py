"""A line: one item of a job's text, which becomes one audio file for each voice."""

from dataclasses import dataclass
from pathlib import Path

from besttake import limits
from besttake.errors import InputError
from besttake.text.lexicon import NO_LEXICON, Lexicon


@dataclass(frozen=True)
class Line:
    number: int
    """The position among non-blank lines, from 1. It names the output file."""
    text: str
    """In NFC, with no padding at either end."""
    place: str
    """The file and row, as `path:row`, for messages."""
    id: str | None = None
    """If given, it names the output file in place of the number."""
    voice: str | None = None
    """If given, the only voice that speaks the line: a name, or a path relative to `folder`."""
    language: str | None = None
    folder: Path = Path()
    lexicon: Lexicon = NO_LEXICON
    """The entries of the job's lexicon that occur in the text."""

    def __post_init__(self) -> None:
        if self.number > limits.LINES:
            raise InputError(f"{self.place}: over the limit of {limits.LINES:,} lines. Split the text.")
        if len(self.text) > limits.LINE_CHARS:
            raise InputError(
                f"{self.place}: a line of {len(self.text):,} characters is over the limit of "
                f"{limits.LINE_CHARS:,}. Break it up, or render it with besttake book."
            )
