"""Read a user's lexicon: a word and what to say for it, on each row."""

import csv
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import regex

from besttake.errors import InputError
from besttake.text.lexicon import NO_LEXICON, Entry, Lexicon
from besttake.text.lines import TextFile, parse_json, read_text

_UNQUOTED = r"""(?<!\w)"[^"]*"(*SKIP)(*FAIL)|"""
_COMMENT = regex.compile(rf"{_UNQUOTED}\s+#\s")
_SIGN = regex.compile(rf"{_UNQUOTED}=>|->|→|=")
_SEPARATORS = {mark: _SIGN if mark == "=" else regex.compile(f"{_UNQUOTED}[{mark}]") for mark in "\t=|;,"}
"""Those that a cell is least likely to hold come first."""
_DELIBERATE = regex.compile(rf"{_UNQUOTED}\t|\s(?:=>|->|→|=)\s")
"""In a word, these could as well be what the row was meant to be parted by."""
_HEADINGS = (
    regex.compile(r"(?i)(word|written|text|term|grapheme|from|original|source|find|name)s?"),
    regex.compile(
        r"(?i)to|ipa|.{0,12}(spoken|say|said|read|pronunc|replace|respell|alias|phon|sound|target).{0,12}"
    ),
)
_HEADER_WITHIN = 10


def read_lexicon(path: Path | None) -> Lexicon:
    if path is None:
        return NO_LEXICON
    file = read_text(path, way_out="")
    entries: dict[str, str] = {}
    for place, cells in (
        _members(file) if file.content.lstrip().startswith("{") else _by_header([*_rows(file)])
    ):
        written, spoken, *_ = (" ".join(unicodedata.normalize("NFC", cell).split()) for cell in [*cells, ""])
        if not (written and spoken) or any(cell.strip() for cell in cells[2:]):
            raise InputError(f"{place}: not a word and what to say for it. Write it as: XP = experience")
        if entries.setdefault(written, spoken) != spoken:
            raise InputError(
                f"{place}: {written!r} is already said as {entries[written]!r}. Keep one of the two."
            )
    return Lexicon(tuple(map(Entry._make, entries.items())))


def _rows(file: TextFile) -> Iterator[tuple[str, list[str]]]:
    """A row that has several separators is parted by the one that most rows have. The others are its text."""
    rows = {
        number: _COMMENT.split(row, 1)[0]
        for number, row in enumerate(file.rows, 1)
        if row.strip(',;"') and not row.startswith("#")
    }
    usual_first = sorted(
        _SEPARATORS, key=lambda mark: -sum(map(bool, map(_SEPARATORS[mark].search, rows.values())))
    )
    for number, row in rows.items():
        mark = next((mark for mark in usual_first if _SEPARATORS[mark].search(row)), ",")
        if _DELIBERATE.search(_SEPARATORS[mark].split(row, 1)[0].rstrip()):
            raise InputError(
                f"{file.name}:{number}: it can be parted in two ways. "
                "Write it as the other rows are, and put quotes round its word."
            )
        if mark == "=":
            sides = map(str.strip, _SIGN.split(row, 1))
            cells = [side[1:-1] if regex.fullmatch(r'".*"|“.*”', side) else side for side in sides]
        else:
            cells = next(csv.reader([row], delimiter=mark, skipinitialspace=True))
        yield f"{file.name}:{number}", cells


def _by_header(rows: list[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
    """A header may put the two columns in any order, among others and under a title."""
    for index, (_, headings) in enumerate(rows[:_HEADER_WITHIN]):
        found = [
            [at for at, cell in enumerate(headings) if each.fullmatch(cell.strip())] for each in _HEADINGS
        ]
        is_under_a_title = not any(cell.strip() for _, cells in rows[:index] for cell in cells[1:])
        if all(found) and is_under_a_title:
            for place, cells in rows[index + 1 :]:
                # A cell past the header's last is what an unquoted comma leaves.
                yield place, ["".join(cells[at[0] : at[0] + 1]) for at in found] + cells[len(headings) :]
            return
    yield from ((place, cells[:1] + [each for each in cells[1:] if each.strip()]) for place, cells in rows)


def _members(file: TextFile) -> Iterator[tuple[str, list[str]]]:
    for written, spoken in parse_json(file.content, file.name).items():
        yield f"{file.name}: {written!r}", [written, spoken if isinstance(spoken, str) else ""]
