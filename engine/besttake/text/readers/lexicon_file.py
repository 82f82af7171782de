"""Read a user's lexicon: a word and what to say for it, on each row."""

import csv
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import regex

from besttake.errors import InputError, OnWarning, ignore
from besttake.text.html.detection import refuse_xml
from besttake.text.lexicon import NO_LEXICON, Lexicon, LexiconEntry
from besttake.text.readers.files import TextFile, decode_text, read_bytes, strip_padding
from besttake.text.readers.json_records import json_values
from besttake.text.readers.tables import HEADER_WITHIN
from besttake.text.readers.workbooks import is_workbook, read_sheets

_UNQUOTED = r"""(?<!\w)"[^"]*"(*SKIP)(*FAIL)|"""
_COMMENT = regex.compile(rf"{_UNQUOTED}\s+#\s")
_ARROW_OR_EQUALS = regex.compile(rf"{_UNQUOTED}=>|-+>|→|=|＝")
_SEPARATORS = {
    separator: _ARROW_OR_EQUALS if separator == "=" else regex.compile(f"{_UNQUOTED}[{separator}]")
    for separator in "\t=|;,"
}
"""In order of preference: those that a cell is least likely to contain come first."""
_LIKELY_SEPARATOR = regex.compile(rf"{_UNQUOTED}\t|\s(?:=>|->|→|=)\s")
"""A row is ambiguous if its first cell contains one of these."""
_HEADINGS = (
    regex.compile(r"(?i)(word|written|text|term|grapheme|from|original|source|find|name)s?"),
    regex.compile(
        r"(?i)to|ipa|.{0,12}(spoken|say|said|read|pronunc|replace|respell|alias|phon|sound|target).{0,12}"
    ),
)
_BULLET = regex.compile(r"^(?:[-*+•◦▪‣·–—]\s+(?:\[[ x]\]\s+)?|[•◦▪‣]|\d+\)\s+)(?![\s=|;,:→]|->)")
_NUMBERED = regex.compile(r"^\d+\.\s+")
_TABLE_RULE = regex.compile(r"[|:\s]*-{3,}[-|:\s]*|```\w*")
# The quotes of "rock 'n' roll" are its own.
_ENCLOSED = regex.compile(
    r"""(?|"(.*)"|[“„](.*)[”“]|['‘](?!n['’]$)(.+)['’]|«(.+)»|「(.+)」|`(.+)`|\*\*(.+)\*\*)[,;]?"""
)
_COLON = regex.compile(rf"{_UNQUOTED}:\s|：")
# The capitals and arrows are Kokoro's symbols for diphthongs, the flap and tones.
_NOT_PHONEME = regex.compile(r"(?V1)[^[\p{Latin}--\p{Lu}]\p{Lm}\p{M}βθχAIOQSTWY˥-˩↓→↗↘.':‿ ]")
_BLANK_ENTRY = regex.compile(r"[^\s=|;,:][^\t=|;,:]*=\s*")
"""A word that is still to be filled in."""
_JSON = regex.compile(r'\s*(\{|\[\s*[\[\]{"])')


def read_lexicon(path: Path | None, warn: OnWarning = ignore) -> Lexicon:
    """An entry with nothing after its `=` is skipped."""
    if path is None:
        return NO_LEXICON
    entries: dict[str, str] = {}
    pairs, has_blanks = _pairs(*read_bytes(path))
    for place, cells in pairs:
        written, spoken, *_ = (
            " ".join(unicodedata.normalize("NFC", strip_padding(cell)).split()) for cell in [*cells, "", ""]
        )
        if not (written and spoken) or any(cell.strip() for cell in cells[2:]):
            raise InputError(f"{place}: not a word and what to say for it. Write it as: XP = experience")
        _check_phonemes(place, LexiconEntry(written, spoken))
        if entries.setdefault(written, spoken) != spoken:
            raise InputError(
                f"{place}: {written!r} is already said as {entries[written]!r}. Keep one of the two."
            )
    if not (entries or has_blanks):
        warn(f"{path}: it has no entries. Write each as: XP = experience")
    return Lexicon(tuple(map(LexiconEntry._make, entries.items())))


def _check_phonemes(place: str, entry: LexiconEntry) -> None:
    example = "Write IPA between slashes, as in: Kokoro = /ˈkoʊkəɹoʊ/"
    if not entry.phonemes:
        if entry.spoken[0] == "/" and len(entry.spoken) > 1:
            raise InputError(f"{place}: {entry.spoken!r} is not one word's phonemes. {example}")
    elif stray := _NOT_PHONEME.search(unicodedata.normalize("NFD", entry.phonemes)):
        raise InputError(f"{place}: {stray[0]!r} is not a phoneme. {example}")
    elif not any(map(str.isalnum, entry.written)):
        raise InputError(f"{place}: only a word can have phonemes. Give {entry.written!r} a respelling.")


def _pairs(name: str, data: bytes) -> tuple[Iterator[tuple[str, list[str]]], bool]:
    """Each entry's place and cells, and whether there are blank entries besides."""
    if is_workbook(data):
        sheets = [sheet for sheet in read_sheets(name, data) if not sheet.is_hidden]
        tables = [[(place, [*map(str, cells)]) for place, cells in sheet.rows] for sheet in sheets]
        headed = [table for table in tables if _find_header(table)]
        # Beside a sheet with a header, one without holds only notes.
        return (pair for table in headed or tables for pair in _by_header(_from_first_column(table))), False
    file = decode_text(name, data, hint="")
    refuse_xml(file)
    if _JSON.match(file.content):
        return _json_pairs(file.name, json_values(file)), False
    rows = {
        number: _BULLET.sub("", _COMMENT.split(row, 1)[0], 1)
        for number, row in enumerate(file.rows, 1)
        if row.strip(',;"') and not row.startswith("#") and not _TABLE_RULE.fullmatch(row)
    }
    filled = {number: row for number, row in rows.items() if not _BLANK_ENTRY.fullmatch(row)}
    return _by_header([*_rows(file, filled)]), len(filled) < len(rows)


def _from_first_column(rows: list[tuple[str, list[str]]]) -> list[tuple[str, list[str]]]:
    first = min(next(at for at, cell in enumerate(cells) if cell.strip()) for _, cells in rows)
    return [(place, cells[first:]) for place, cells in rows]


def _rows(file: TextFile, rows: dict[int, str]) -> Iterator[tuple[str, list[str]]]:
    """Each row's place and cells. A row with several separators is split at the one that most rows have."""
    # One row alone may start with a number of its own, as "1. FC Köln" does.
    if len({match[0] for row in rows.values() if (match := _NUMBERED.match(row))}) == len(rows) > 1:
        rows = {number: _NUMBERED.sub("", row) for number, row in rows.items()}
    if all(row[0] == row[-1] == "|" for row in rows.values() if row):
        rows = {number: row[1:-1] for number, row in rows.items()}
    # A colon may be a word's own, so it splits the rows only where nothing else could.
    if all(map(_COLON.search, rows.values())) and not all(
        any(separator.search(row) for separator in _SEPARATORS.values()) for row in rows.values()
    ):
        rows = {number: _COLON.sub(" = ", row, 1) for number, row in rows.items()}
    usual_first = sorted(
        _SEPARATORS, key=lambda separator: -sum(map(bool, map(_SEPARATORS[separator].search, rows.values())))
    )
    for number, row in rows.items():
        separator = next((separator for separator in usual_first if _SEPARATORS[separator].search(row)), ",")
        if _LIKELY_SEPARATOR.search(_SEPARATORS[separator].split(row, 1)[0].rstrip()):
            raise InputError(
                f"{file.name}:{number}: it can be split in two ways. "
                "Write it as the other rows are, and put quotes round its word."
            )
        if separator == "=":
            cells = _ARROW_OR_EQUALS.split(row, 1)
        else:
            cells = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
        yield f"{file.name}:{number}", [_unquoted(cell.strip()) for cell in cells]


def _unquoted(cell: str) -> str:
    return match[1] if (match := _ENCLOSED.fullmatch(cell)) else cell


def _find_header(rows: list[tuple[str, list[str]]]) -> tuple[int, list[int]] | None:
    """The header's index, and those of its written and spoken columns. It may be under a title."""
    for index, (_, headings) in enumerate(rows[:HEADER_WITHIN]):
        is_under_a_title = all(sum(bool(cell.strip()) for cell in cells) < 2 for _, cells in rows[:index])
        if (columns := _columns(headings)) and is_under_a_title:
            return index, columns
    return None


def _columns(headings: list[str]) -> list[int] | None:
    found = [[at for at, cell in enumerate(headings) if each.fullmatch(cell.strip())] for each in _HEADINGS]
    return [each[0] for each in found] if all(found) else None


def _by_header(rows: list[tuple[str, list[str]]]) -> Iterator[tuple[str, list[str]]]:
    if not (header := _find_header(rows)):
        yield from (
            (place, cells[:1] + [each for each in cells[1:] if each.strip()]) for place, cells in rows
        )
        return
    index, columns = header
    for place, cells in rows[index + 1 :]:
        # A cell past the header's last is what an unquoted comma leaves.
        yield place, ["".join(cells[at : at + 1]) for at in columns] + cells[len(rows[index][1]) :]


def _json_pairs(name: str, values: Iterable[tuple[str, object]]) -> Iterator[tuple[str, list[str]]]:
    """Pairs from an object, from two-item lists or from records, at the top level or under one key."""
    # A stack, since JSON can nest as deep as Python recurses.
    stack = [*values][::-1]
    while stack:
        place, value = stack.pop()
        if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
            # In a flat list, nothing tells a word from what to say for it.
            yield place, value if ": item " in place else []
        elif isinstance(value, list):
            stack += [(f"{name}: item {number}", item) for number, item in enumerate(value, 1)][::-1]
        elif not isinstance(value, dict):
            yield place, []
        elif columns := _columns([*value]):
            cells = [*value.values()]
            yield place, [cells[at] if isinstance(cells[at], str) else "" for at in columns]
        elif len(value) == 1 and isinstance(inner := next(iter(value.values())), list | dict):
            stack.append((place, inner))
        elif ": item " in place and len(value) > 1:
            raise InputError(f'{place}: its keys are not known. Write it as {{"word": "XP", "say": "..."}}.')
        else:
            for written, spoken in value.items():
                yield f"{name}: {written!r}", [written, spoken if isinstance(spoken, str) else ""]
