"""Read the rows under a table's header, from delimited text or from a workbook."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import regex

from besttake.errors import InputError, OnWarning, listed
from besttake.text.readers.files import TextFile, strip_padding
from besttake.text.readers.workbooks import Row, Sheet, is_filled

Record = tuple[str, Mapping[str, object]]
"""A row's place, and its cells by column."""

COLUMNS = ("text", "id", "voice", "language")
SPEAKER_COLUMNS = (
    "speaker speaker_name speaker_id spk voice_name voice_id narrator character actor role".split()
)
HEADER_WITHIN = 10
"""How many rows are searched for the header. A spreadsheet may have a title above it."""
_DELIMITERS = "\t,;|"
_NAME, _HEADING = regex.compile(r"[\w-]*"), regex.compile(r"[^|]{0,60}(?<![.!?])")
_ENDED = regex.compile(r"[\p{STerm}…]\W*$")
_QUOTE_TWICE = 'In a quoted cell, write each quote twice, as in "She said ""no"".".'


def column_name(heading: str) -> str:
    name = regex.sub(r"(?<=^speaker|^voice)[ -]?(?=(id|name)$)", "_", strip_padding(heading).casefold())
    return "language" if name == "lang" else name


def find_header(file: TextFile, is_table: bool) -> tuple[int, str] | None:
    """The header row's index and the delimiter, or None.

    Unless the suffix says that the file is a table, a row of `text` alone could be a line to speak.
    """
    filled = ((index, row) for index, row in enumerate(file.rows) if row)
    for index, row in islice(filled, HEADER_WITHIN if is_table else 1):
        for delimiter in _DELIMITERS:
            names = {column_name(cell.strip(' "')) for cell in row.split(delimiter)}
            is_header = all(map((_HEADING if is_table else _NAME).fullmatch, names))
            evidence = names if delimiter in "\t|" else names & {*COLUMNS, *SPEAKER_COLUMNS}
            if is_header and "text" in names and (is_table or len(evidence) > 1):
                return index, delimiter
    return None


def delimited_records(file: TextFile, start: int, delimiter: str, warn: OnWarning) -> Iterator[Record]:
    rows = _split_rows(file, start, delimiter)
    located = ((f"{file.name}:{number}", cells) for number, cells in rows)
    yield from _under_header(located, f"Put quotes round a text that holds {delimiter!r}.")
    if delimiter in ",;":
        _check_unquoted_delimiters(file, rows, delimiter, warn)
    if wrapped := [number for number, cells in rows if any("\n" in cell for cell in cells)]:
        warn(
            f"{file.name}: a quoted cell runs over several rows, and is read as one, from row "
            f"{listed(wrapped)}. If a quote was left open, close it."
        )


def sheet_records(name: str, sheets: Sequence[Sheet], warn: OnWarning) -> Iterator[Record]:
    """The rows of every visible sheet that has a `text` column, in order."""
    read = []
    for sheet in (sheet for sheet in sheets if not sheet.is_hidden):
        for index, (_, cells) in enumerate(sheet.rows[:HEADER_WITHIN]):
            if any(isinstance(cell, str) and column_name(cell) == "text" for cell in cells):
                read.append(sheet.title)
                yield from _under_header(sheet.rows[index:], "Give that column a heading.")
                break
    if not read:
        raise InputError(
            f"{name}: no visible sheet has a column headed text. Add a header with text and, if wanted, "
            "id, voice and language."
        )
    if len(read) > 1:
        warn(f"{name}: the sheets {listed(read)} are read one after another. Hide any that is not wanted.")
    if skipped := [sheet.title for sheet in sheets if sheet.title not in read]:
        warn(f"{name}: sheets that are hidden or have no text column are not read: {listed(skipped)}.")


def _under_header(table: Iterable[Row], hint: str) -> Iterator[Record]:
    rows = iter(table)
    place, headings = next(rows)
    columns = [column_name(str(heading)) for heading in headings]
    if twice := [name for name in COLUMNS if columns.count(name) > 1]:
        raise InputError(f"{place}: two columns are headed {twice[0]}. Rename one.")
    width = max(index for index, name in enumerate(columns, 1) if name)
    columns = [name or f"column {index}" for index, name in enumerate(columns[:width], 1)]
    for place, cells in rows:
        filled = [bool(strip_padding(cell)) if isinstance(cell, str) else is_filled(cell) for cell in cells]
        if any(filled[width:]):
            raise InputError(f"{place}: it has more cells than the header. {hint}")
        # Files that have been joined each bring their header.
        if any(filled) and cells != headings:
            yield place, dict(zip(columns, cells, strict=False))


def _split_rows(file: TextFile, start: int, delimiter: str) -> list[tuple[int, list[str]]]:
    """Each row's cells, with the number of the file's row at which it starts."""
    rows = file.content.split("\n")[start:]
    # With one column, a comma can only be the text's own. In a TSV, so may quotes be.
    is_loose = delimiter not in strip_padding(rows[0]) or delimiter in "\t|"
    # Prose has a space after its commas, unless they are within a number or between Chinese characters.
    between_cells = regex.compile(
        regex.escape(delimiter)
        if is_loose
        else rf"(?<=\d),\d{{3}}\b(*SKIP)(*FAIL)|(?<!\p{{Han}}){delimiter}\S|{delimiter}[^\s\p{{Han}}]"
        rf"|^{'' if f'{delimiter} ' in rows[0] else '(?=[^ ]*[0-9_])'}[\w-]+{delimiter} "
    )
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        source = io.StringIO("\n".join(row.rstrip(" ") for row in rows))
        reader = csv.reader(source, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
        found, row = [], start + 1
        try:
            for cells in reader:
                if any(_swallows_rows(cell, between_cells) for cell in cells):
                    raise csv.Error(f"a quote opens here and closes in row {start + reader.line_num}")
                found.append((row, cells))
                row = start + reader.line_num + 1
        except csv.Error as error:
            fault = f"{file.name}:{row}: {error}"
        else:
            return found
        if not is_loose:
            break
    raise InputError(f"{fault}. {_QUOTE_TWICE}")


def _swallows_rows(cell: str, between_cells: "regex.Pattern[str]") -> bool:
    """Whether a quote that opens in one row and closes in another has taken in those between."""
    pieces = [piece for piece in cell.split("\n") if piece.strip()] if "\n" in cell else []
    return bool(pieces) and 2 * sum(bool(between_cells.search(piece)) for piece in pieces) >= len(pieces)


def _check_unquoted_delimiters(
    file: TextFile, rows: Sequence[tuple[int, list[str]]], delimiter: str, warn: OnWarning
) -> None:
    """Refuse or warn of a text whose unquoted comma has put its end into the next column."""
    (header_row, headings), suspect = rows[0], []
    at = [column_name(heading) for heading in headings].index("text")
    is_padded = f"{delimiter} " in file.rows[header_row - 1]
    for number, cells in rows[1:]:
        text, rest, *_ = *cells[at : at + 2], "", ""
        written = file.rows[number - 1]
        if not (text and rest.strip()) or text + delimiter not in written:
            continue
        is_spaced = (
            not is_padded and f"{text}{delimiter} " in written and f"{delimiter} {text}" not in written
        )
        is_open = not _ENDED.search(text)
        if is_spaced and is_open:
            raise InputError(
                f"{file.name}:{number}: its text stops at {text[-30:]!r}, and {rest[:30]!r} falls into the "
                f"next column. Put quotes round the text, or remove the space after the {delimiter!r}."
            )
        is_in_number = text[-1].isdigit() and regex.match(r"\d{3}\b|\d+ ?[^\d.]", rest)
        if is_spaced or (is_open and (_ENDED.search(rest) or is_in_number)):
            suspect.append(number)
    if suspect:
        warn(
            f"{file.name}: the text may run on into the next column in row {listed(suspect)}. "
            f"Put quotes round a text that holds {delimiter!r}."
        )
