"""Read a job's lines from plain text or from a manifest, which may give each an id, voice and language."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path

import regex

from besttake import limits
from besttake.errors import InputError, OnWarning, ignore, listed
from besttake.text.html.detection import is_page, refuse_xml
from besttake.text.languages import language_code
from besttake.text.lines import Line
from besttake.text.readers.corpus_lists import corpus_records
from besttake.text.readers.files import (
    STDIN,
    TextFile,
    decode_text,
    read_bytes,
    strip_padding,
    without_terminal_codes,
)
from besttake.text.readers.json_records import is_json, json_records
from besttake.text.readers.subtitles import is_subtitles, read_cues
from besttake.text.readers.tables import (
    COLUMNS,
    SPEAKER_COLUMNS,
    Record,
    delimited_records,
    find_header,
    sheet_records,
)
from besttake.text.readers.workbooks import Cell, is_workbook, read_sheets

_INVALID_IN_FILE_NAME = regex.compile(r"""[<>:"/\\|?*\p{Cc}]|^\.|(?i:^(con|prn|aux|nul|com\d|lpt\d)(\.|$))""")
_ID_FIRST = regex.compile(r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])(?:[\w-]+[,;]\S|\w+[_-][\w-]+\s)", regex.ASCII)
_SURROGATE = regex.compile(r"\p{Cs}")
_TAG = regex.compile(r"</[a-zA-Z][\w:]*>|<[a-zA-Z][^<>]{0,80}/>|<br>|&(?:nbsp|amp|quot|[lg]t|#\d+);")


def read_lines(
    path: Path,
    encoding: str | None = None,
    language: str | None = None,
    voices: Collection[str] = (),
    warn: OnWarning = ignore,
) -> list[Line]:
    """Read a text file, manifest or workbook. `language` and `voices` are the job's.

    The format is detected from the content as well as the suffix, so that a file can be piped in.
    """
    return parse_lines(*read_bytes(path), encoding, language, voices, warn, path)


def parse_lines(
    name: str,
    data: bytes,
    encoding: str | None,
    language: str | None,
    voices: Collection[str],
    warn: OnWarning,
    path: Path = STDIN,
) -> list[Line]:
    if is_workbook(data):
        records: Iterable[Record] = sheet_records(name, read_sheets(name, data), warn)
    else:
        records = _records(decode_text(name, data, encoding), path.suffix.lower(), warn)
    if not (records := list(islice(records, limits.LINES + 1))):
        raise InputError(f"{name}: there is nothing under its header, or in it. Write one item on each row.")
    lines = make_lines(records, name, path.parent, language, voices, warn)
    warn_of_markup(lines, warn)
    return lines


def warn_of_markup(lines: Iterable[Line], warn: OnWarning) -> None:
    if with_markup := [line.place for line in lines if _TAG.search(line.text)]:
        warn(f"{listed(with_markup, 3)}: markup is read as text. Remove its tags, or name a web page .html.")


def is_plain(start: TextFile) -> bool:
    """Whether a text that starts so, has no suffix and is not JSON has a line on each row."""
    if is_subtitles(start, "") or is_page(start, "") or find_header(start, is_table=False):
        return False
    refuse_xml(start)
    return not corpus_records(start, "")


def read_table(path: Path, encoding: str | None = None) -> Iterator[Record]:
    """The rows of a CSV file or workbook that has a `text` column."""
    name, data = read_bytes(path)
    if is_workbook(data):
        return sheet_records(name, read_sheets(name, data), ignore)
    file = decode_text(name, data, encoding)
    if not (header := find_header(file, is_table=True)):
        raise InputError(f"{file.name}: no column is headed text. Save it as CSV, with its header.")
    return delimited_records(file, *header, ignore)


def make_lines(
    records: Sequence[Record],
    name: str,
    folder: Path = Path(),
    language: str | None = None,
    voices: Collection[str] = (),
    warn: OnWarning = ignore,
    numbers: Iterable[int] | None = None,
) -> list[Line]:
    """Check the records and number them as lines. `name` is their source, for messages."""
    filled = filled_columns(records)
    of_voice = voice_column(records, filled, folder, voices)
    lines = []
    for number, (place, record) in zip(numbers or count(1), records, strict=False):
        id_, voice, stated = (_cell(record, column, place) for column in ("id", of_voice, "language"))
        try:
            code = language_code(stated) if stated else None
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if not (text := unicodedata.normalize("NFC", _cell(record, "text", place, code or language))):
            # Passing over it would give every later line another's number.
            keys = "" if "text" in record or not record else f", only {listed(list(record))}"
            raise InputError(f"{place}: it has no text{keys}. Write some, or remove it.")
        id_ = regex.sub(r"(?i)(?<=.)\.wav$", "", unicodedata.normalize("NFC", id_))
        if _INVALID_IN_FILE_NAME.search(id_):
            raise InputError(f"{place}: the id {id_!r} cannot name a file. Use letters, digits, - and _.")
        # The voice may be a path, which has to keep its bytes or it would name another file.
        lines.append(Line(number, text, place, id_ or None, voice or None, code, folder))
    if unused := [column for column in filled if column not in (*COLUMNS, of_voice)]:
        has_unused_speakers = of_voice == "voice" and "voice" not in filled and {*unused} & {*SPEAKER_COLUMNS}
        why = " No speaker in it is one of the voices." if has_unused_speakers else ""
        warn(f"{name}: these columns are not used: {listed(unused, 50)}.{why}")
    return lines


def _records(file: TextFile, suffix: str, warn: OnWarning) -> Iterable[Record]:
    row, _ = file.first_row()
    is_table = suffix in (".csv", ".tsv")
    if is_json(file, suffix):
        return json_records(file, warn)
    if is_subtitles(file, suffix):
        texts = read_cues(file)
    elif is_page(file, suffix):
        from besttake.text.html.reader import read_paragraphs

        texts = read_paragraphs(file.content, file.name)
    elif header := find_header(file, is_table):
        return delimited_records(file, *header, warn)
    elif records := corpus_records(file, suffix):
        return records
    elif is_table:
        raise InputError(
            f"{file.name}:{row}: no column is headed text. Add a header with text and, if wanted, id, "
            "voice and language; or name the file .txt to have its rows spoken whole."
        )
    else:
        refuse_xml(file)
        texts = [each for each in enumerate(file.rows, 1) if each[1]]
        if len(texts) > 1 and all(_ID_FIRST.match(text) for _, text in texts):
            warn(
                f"{file.name}: each row starts with what may be an id, which is spoken. "
                "Add a header such as id,text."
            )
    return ((f"{file.name}:{number}", {"text": text}) for number, text in texts)


def filled_columns(records: Sequence[Record]) -> Collection[str]:
    return dict.fromkeys(
        key for _, record in records for key, cell in record.items() if cell not in ("", None)
    )


def voice_column(
    records: Sequence[Record], filled: Collection[str], folder: Path, voices: Collection[str]
) -> str:
    """The column that chooses each line's voice.

    A corpus's speaker column counts only if some of its speakers are among the job's voices.
    """
    known = {voice.casefold() for voice in voices}
    for column in (column for column in SPEAKER_COLUMNS if column in filled and "voice" not in filled):
        cells = (record.get(column) for _, record in records)
        for speaker in {strip_padding(str(cell)) for cell in cells if cell not in ("", None)}:
            names = {speaker, Path(speaker).stem}
            if (
                not voices
                or any(unicodedata.normalize("NFC", each).casefold() in known for each in names)
                or os.path.isfile(folder / speaker)  # noqa: PTH113 Path's own method raises on a long name.
            ):
                return column
    return "voice"


def _cell(record: Mapping[str, object], column: str, place: str, language: str | None = None) -> str:
    if (value := record.get(column)) is None:
        return ""
    text = value.as_text(language) if isinstance(value, Cell) else str(value)
    if isinstance(value, list | dict | bool) or _SURROGATE.search(text):
        raise InputError(f"{place}: its {column} is not valid text. Write it as a string, in UTF-8.")
    return strip_padding(
        " ".join(filter(None, map(str.strip, without_terminal_codes(text).replace("\r", "\n").split("\n"))))
    )
