"""Read a text file into numbered lines."""

import json
import sys
import unicodedata
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import chardet
import regex

from besttake import limits
from besttake.errors import InputError
from besttake.text.lexicon import NO_LEXICON, Lexicon

STDIN = Path("-")

# Almost any bytes are valid in a code page, UTF-8 with one damaged letter included, so none is guessed.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_NAME_IT = ", or give its --encoding: cp1252 for Western Windows, gb18030 for Chinese, cp1256 for Arabic"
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
    id: str | None = None
    """Names the output file in place of the number."""
    voice: str | None = None
    """The one voice that is to speak it: a name, or a path from `folder`."""
    language: str | None = None
    folder: Path = Path()
    lexicon: Lexicon = NO_LEXICON
    """The entries that it holds."""

    def __post_init__(self) -> None:
        if self.number > limits.LINES:
            raise InputError(f"{self.place}: over the limit of {limits.LINES:,} lines. Split the text.")
        if len(self.text) > limits.LINE_CHARS:
            raise InputError(
                f"{self.place}: a line of {len(self.text):,} characters is over the limit of "
                f"{limits.LINE_CHARS:,}. Break it up, or render it with besttake book."
            )


@dataclass(frozen=True)
class TextFile:
    name: str
    content: str
    """With a line feed for each line break, however that was written."""

    @cached_property
    def rows(self) -> tuple[str, ...]:
        """Every row, trimmed, blank ones too."""
        # Blank rows, or a wrapped book's, can be many more than the lines.
        if self.content.count("\n") > 10 * limits.LINES:
            raise InputError(f"{self.name}: over the limit of {limits.LINES:,} lines. Split it.")
        return tuple(map(trim, self.content.removesuffix("\n").split("\n"))) if self.content else ()

    def first_row(self) -> tuple[int, str]:
        """Its number and text, passing over blank ones."""
        for row in ((number, text) for number, text in enumerate(self.rows, 1) if text):
            return row
        raise InputError(f"{self.name}: there is no text in it. Write one item on each line.")

    @property
    def lines(self) -> list[Line]:
        filled = ((row, unicodedata.normalize("NFC", text)) for row, text in enumerate(self.rows, 1) if text)
        self.first_row()
        return [Line(number, text, f"{self.name}:{row}") for number, (row, text) in enumerate(filled, 1)]


def read_text(
    path: Path, encoding: str | None = None, way_out: str = _NAME_IT, most_bytes: int = limits.TEXT_BYTES
) -> TextFile:
    """`-` is standard input. Without an `encoding`, the file has to be in one of Unicode's."""
    name = "standard input" if path == STDIN else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Check the path.") from None
    if len(data) > most_bytes:
        raise InputError(f"{name}: over the limit of {most_bytes >> 20:,} MiB. Split it.")
    if data.startswith(b"{\\rtf"):
        raise InputError(f"{name}: this is rich text, with its formatting codes. Save it as plain text.")
    used = encoding or chardet.detect(
        data, max_bytes=max(1, len(data)), include_encodings=_ENCODINGS, no_match_encoding="utf-8"
    ).get("encoding")
    if used is None:
        raise InputError(f"{name}: this is not plain text. Save it as UTF-8 text.")
    try:
        content = _LINE_BREAK.sub("\n", data.decode(used))
    except LookupError:
        raise InputError(f"{used!r} is not an encoding. Give one such as utf-8, cp1252 or big5.") from None
    except UnicodeDecodeError as error:
        row = len(_LINE_BREAK.split(error.object[: error.start].decode(used, "replace")))
        raise InputError(f"{name}:{row}: not valid {used}. Save it as UTF-8{way_out}.") from None
    return TextFile(name, content.removeprefix("\ufeff"))


def parse_json(written: str, place: str) -> Any:
    try:
        return json.loads(written)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not valid JSON ({error}). Mend it.") from None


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


def trim(row: str) -> str:
    return row[_LEADING.match(row).end() : _TRAILING.match(row).start()]
