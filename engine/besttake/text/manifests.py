"""Read a job's lines from plain text or from a manifest, which may give each an id, voice and language."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import regex

from besttake.errors import InputError
from besttake.languages import language_code
from besttake.text.lines import Line, TextFile, parse_json, read_text, trim

Record = tuple[str, Mapping[str, object]]
"""A row's place, and its cells by column."""

COLUMNS = ("text", "id", "voice", "language")
_DELIMITERS = "\t,;|"
_HEADER_WITHIN = 10  # Rows. A spreadsheet may have a title above its header.
_NAME, _HEADING = regex.compile(r"[\w-]*"), regex.compile(r"[^|]{0,60}(?<![.!?])")
_UNFIT_FOR_A_NAME = regex.compile(r"""[<>:"/\\|?*\p{Cc}]|^\.|(?i:^(con|prn|aux|nul|com\d|lpt\d)(\.|$))""")
_ADD_A_HEADER = "Give the file a header such as id|text|voice."
_SEED_TTS_COLUMNS = {
    2: ("id", "text"),
    3: ("id", "text", "voice"),
    4: ("id", "", "voice", "text"),
    5: ("id", "", "voice", "text", ""),
}
_LJSPEECH_COLUMNS = {2: ("id", "text"), 3: ("id", "written", "text")}


def read_lines(path: Path, encoding: str | None = None) -> list[Line]:
    """A header or JSON is known by its content, so that it can come down a pipe; the rest, by the suffix."""
    file, suffix = read_text(path, encoding), path.suffix.lower()
    row, first = file.first_row()
    if suffix in (".jsonl", ".ndjson", ".json") or regex.match(r'\{\s*"[^"]*"\s*:', first):
        records = _objects(file)
    elif header := _find_header(file, is_table=suffix in (".csv", ".tsv")):
        records = _table(file, *header)
    elif suffix == ".lst" and "|" in first:
        records = _piped(file, _SEED_TTS_COLUMNS, "id|prompt text|prompt recording|text")
    elif suffix == ".csv" and "|" in first:
        records = _ljspeech(file)
    elif suffix in (".csv", ".tsv"):
        raise InputError(
            f"{file.name}:{row}: no column is headed text. Add a header with text and, if wanted, id, "
            "voice and language; or name the file .txt to have its rows spoken whole."
        )
    else:
        return file.lines
    if lines := make_lines(records, path.parent):
        return lines
    raise InputError(f"{file.name}: there is nothing under its header. Write one item on each row.")


def read_table(path: Path, encoding: str | None = None) -> Iterator[Record]:
    """A spreadsheet's rows, for one that has a `text` column among others."""
    file = read_text(path, encoding)
    if not (header := _find_header(file, is_table=True)):
        raise InputError(f"{file.name}: no column is headed text. Save it as CSV, with its header.")
    return _table(file, *header)


def make_lines(records: Iterable[Record], folder: Path = Path()) -> list[Line]:
    lines = []
    for number, (place, record) in enumerate(records, 1):
        text, id_, voice, language = (_cell(record, column, place) for column in COLUMNS)
        if not text:
            # Passing over it would give every later line another's number.
            raise InputError(f"{place}: it has no text. Write some, or remove it.")
        id_ = regex.sub(r"(?i)(?<=.)\.wav$", "", id_)
        if _UNFIT_FOR_A_NAME.search(id_):
            raise InputError(f"{place}: the id {id_!r} cannot name a file. Use letters, digits, - and _.")
        try:
            code = language_code(language) if language else None
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        lines.append(Line(number, text, place, id_ or None, voice or None, code, folder))
    return lines


def _cell(record: Mapping[str, object], column: str, place: str) -> str:
    value = record.get(column)
    if isinstance(value, list | dict | bool) or regex.search(r"\p{Cs}", str(value)):
        raise InputError(f"{place}: its {column} is not valid text. Write it as a string, in UTF-8.")
    text = trim(
        " ".join(filter(None, map(str.strip, regex.split(r"[\r\n]", "" if value is None else str(value)))))
    )
    # A path has to keep its bytes, or it would name another file.
    return text if column == "voice" else unicodedata.normalize("NFC", text)


def _objects(file: TextFile) -> Iterator[Record]:
    items: Iterable[tuple[str, object]]
    if file.content.lstrip().startswith("["):
        whole = parse_json(file.content, file.name)
        items = ((f"{file.name}: item {number}", item) for number, item in enumerate(whole, 1))
    else:
        rows = ((f"{file.name}:{number}", row) for number, row in enumerate(file.rows, 1) if row)
        items = ((place, parse_json(row, place)) for place, row in rows)
    for place, item in items:
        if not isinstance(item, dict):
            raise InputError(f'{place}: not a JSON object. Write each as {{"text": "..."}}.')
        yield place, {_column(key): value for key, value in item.items()}


def _column(heading: str) -> str:
    name = trim(heading).casefold()
    return "language" if name == "lang" else name


def _find_header(file: TextFile, is_table: bool) -> tuple[int, str] | None:
    """Its row's index, and the delimiter. Without a table's suffix, `text` alone could be a line to speak."""
    filled = islice(
        ((index, row) for index, row in enumerate(file.rows) if row), _HEADER_WITHIN if is_table else 1
    )
    for index, row in filled:
        for delimiter in _DELIMITERS:
            names = {_column(cell.strip(' "')) for cell in row.split(delimiter)}
            is_header = all(map((_HEADING if is_table else _NAME).fullmatch, names))
            if is_header and "text" in names and (is_table or len(names & set(COLUMNS)) > 1):
                return index, delimiter
    return None


def _table(file: TextFile, start: int, delimiter: str) -> Iterator[Record]:
    rows = _split_rows(file, start, delimiter)
    place, headings = next(rows)
    columns = [_column(heading) for heading in headings]
    if twice := [name for name in COLUMNS if columns.count(name) > 1]:
        raise InputError(f"{place}: two columns are headed {twice[0]}. Rename one.")
    width = max(index for index, name in enumerate(columns, 1) if name)
    for place, cells in rows:
        if any(map(trim, cells[width:])):
            raise InputError(
                f"{place}: it has more cells than the header. "
                f"Put quotes round a text that holds {delimiter!r}."
            )
        # Files that have been joined each bring their header.
        if any(map(trim, cells)) and cells != headings:
            yield place, dict(zip(columns, cells, strict=False))


def _split_rows(file: TextFile, start: int, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    rows = file.content.split("\n")[start:]
    lone = not any(delimiter in trim(row) for row in rows[:1])
    # With one column, a comma can only be the text's own. In a TSV, so may quotes be.
    is_loose = lone or delimiter in "\t|"
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        source = io.StringIO("\n".join(row.rstrip(" ") for row in rows))
        reader = csv.reader(source, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
        found, row = [], start + 1
        try:
            for cells in reader:
                found.append((f"{file.name}:{row}", cells))
                row = start + reader.line_num + 1
        except csv.Error as error:
            fault = f"{file.name}:{row}: {error}"
        else:
            # A quote that opens in one row and closes in another has swallowed those between.
            if not (is_loose and any("\n" in cell and delimiter in cell for _, cs in found for cell in cs)):
                return iter(found)
        if not is_loose:
            break
    raise InputError(f'{fault}. In a quoted cell, write each quote twice, as in "She said ""no"".".')


def _piped(file: TextFile, columns: Mapping[int, Sequence[str]], form: str) -> Iterator[Record]:
    """These forms have no header and no quoting."""
    for number, row in enumerate(file.rows, 1):
        cells, place = row.split("|"), f"{file.name}:{number}"
        if row and len(cells) not in columns:
            raise InputError(f"{place}: not of the form {form}. No field can hold a | or a line break.")
        if row.strip("|"):
            yield place, dict(zip(columns[len(cells)], cells, strict=True))


def _ljspeech(file: TextFile) -> Iterator[Record]:
    """The third field is what the set's own reader said."""
    for place, record in _piped(file, _LJSPEECH_COLUMNS, "id|text|normalised text"):
        written = str(record.get("written") or "")
        text = str(record["text"]) or written
        if len(text) < len(written) / 2 or (" " in written and regex.fullmatch(r"[\w-]+", text)):
            raise InputError(f"{place}: its third field is not its text in words. {_ADD_A_HEADER}")
        if regex.fullmatch(r"(?i)transcript(ion)?|sentence|normali[sz]ed.\w+", text):
            raise InputError(f"{place}: no column is headed text. {_ADD_A_HEADER}")
        yield place, {**record, "text": text}
