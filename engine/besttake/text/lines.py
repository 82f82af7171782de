"""Read a text file into numbered lines."""

import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import chardet
import regex

from besttake.errors import InputError

STDIN = Path("-")

# Left unrestricted, the detector takes short Western text for Baltic or Cyrillic code pages.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "cp1256"]
# Not `str.splitlines`, which also breaks at form feeds and U+2028, unlike an editor's count of rows.
_LINE_BREAK = regex.compile(r"\r*\n|\r")
_PADDING = r"[\s\u200b\u200e\u200f\u2060\ufeff\x1a]*"
_LEADING, _TRAILING = regex.compile(_PADDING), regex.compile(_PADDING, regex.REVERSE)


@dataclass(frozen=True)
class Line:
    number: int
    """Counts non-blank lines from 1, and names the output file."""
    text: str
    """NFC and trimmed."""
    place: str
    """The file and row, as `path:row`, for messages."""


@dataclass(frozen=True)
class TextFile:
    name: str
    rows: tuple[str, ...]
    """Every row, trimmed, blank ones too."""
    warnings: tuple[str, ...]

    @property
    def lines(self) -> list[Line]:
        filled = [(row, unicodedata.normalize("NFC", text)) for row, text in enumerate(self.rows, 1) if text]
        if not filled:
            raise InputError(f"{self.name}: there is no text in it. Write one item on each line.")
        return [Line(number, text, f"{self.name}:{row}") for number, (row, text) in enumerate(filled, 1)]


def read_text(path: Path, encoding: str | None = None) -> TextFile:
    """`-` is standard input. The encoding is detected unless it is given."""
    name = "standard input" if path == STDIN else str(path)
    try:
        data = sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Give the path of a text file.") from None
    used = (
        encoding
        or chardet.detect(data, max_bytes=max(1, len(data)), include_encodings=_ENCODINGS)["encoding"]
    )
    if used is None:
        raise InputError(f"{name}: this is not plain text. Save it as UTF-8 text, or give --encoding.")
    try:
        rows = _LINE_BREAK.split(data.decode(used))
    except LookupError:
        raise InputError(f"{used!r} is not an encoding. Give one such as utf-8, cp1252 or big5.") from None
    except UnicodeDecodeError as error:
        row = len(_LINE_BREAK.split(data[: error.start].decode(used, "replace")))
        raise InputError(f"{name}:{row}: not valid {used}. Save it as UTF-8, or give --encoding.") from None
    guessed = not encoding and not used.lower().startswith("utf") and not data.isascii()
    warning = f"{name}: not UTF-8, so read as {used}. If that is wrong, give --encoding."
    return TextFile(name, tuple(map(_trim, rows if rows[-1] else rows[:-1])), (warning,) * guessed)


def pair_transcripts(text: TextFile, heard: TextFile) -> list[tuple[Line, str]]:
    """Each line with what was heard for it. A blank row may stand for a line of which nothing was heard."""
    lines = text.lines
    beside_lines = [said for row, said in zip(text.rows, heard.rows, strict=False) if row]
    said = [row for row in heard.rows if row]
    for candidate in (said, list(heard.rows), beside_lines):
        if len(candidate) == len(lines) and sum(map(bool, candidate)) == len(said):
            return list(zip(lines, candidate, strict=True))
    raise InputError(
        f"{heard.name}: {len(said)} lines, but {text.name} has {len(lines)}. "
        "Give a row for every line, blank where nothing was heard."
    )


def _trim(row: str) -> str:
    return row[_LEADING.match(row).end() : _TRAILING.match(row).start()]
