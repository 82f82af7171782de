"""Read the sheets of an Excel workbook, with each cell as Excel shows it."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

import regex

from besttake import limits
from besttake.errors import InputError, first_line

_LITERAL = r'"[^"]*"|\\.|\[[^\]]*\]|[_*].'
_NUMBER_FORMAT = regex.compile(
    rf"(?P<before>(?:{_LITERAL}|[^#0?])*+)(?P<whole>[#0,]*0)(?:\.(?P<fixed>0*)(?P<optional>#*))?"
    rf"(?P<after>(?:{_LITERAL}|[^#0?,])*+)"
)
_UNSHOWN = regex.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_UNCALCULATED = "a formula with no saved result"


@dataclass(frozen=True)
class Cell:
    """A number, date, time or error.

    It is formatted only if its column is used, and in its line's language.
    """

    place: str
    value: float | date | time | timedelta | None
    number_format: str = "General"
    fault: str | None = None

    def __str__(self) -> str:
        return self.as_text(None)

    def as_text(self, language: str | None) -> str:
        from babel import localedata

        locale = language if language and localedata.exists(language) else None
        if isinstance(self.value, int | float):
            if number := _format_number(self.value, self.number_format, locale):
                return number
        elif isinstance(self.value, date | time):
            return _format_date(self.value, regex.sub(_LITERAL, "", self.number_format).lower(), locale)
        fault = self.fault or f"a number in the format {self.number_format}"
        raise InputError(
            f"{self.place}: it holds {fault}. Type it as text, or recalculate and save the file."
        )


Row = tuple[str, Sequence[str | Cell]]
"""A row's place and its cells."""


@dataclass(frozen=True)
class Sheet:
    title: str
    is_hidden: bool
    rows: Sequence[Row]
    """Empty rows are left out."""


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def read_sheets(name: str, data: bytes) -> list[Sheet]:
    """The workbook's sheets, except empty ones."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
        if size > limits.WORKBOOK_BYTES:
            raise InputError(
                f"{name}: over the limit of {limits.WORKBOOK_BYTES >> 20} MiB unpacked. Split it."
            )
        # It warns of every feature that it could not write back.
        with warnings.catch_warnings(action="ignore"):
            # Among results alone, a formula that was never calculated looks like an empty cell.
            results, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            sheets = [
                Sheet(sheet.title, sheet.sheet_state != "visible", list(_rows(name, sheet, typed)))
                for sheet, typed in zip(results.worksheets, formulas.worksheets, strict=True)
            ]
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(f"{name}: a damaged workbook ({first_line(error)[:80]}). Save it again.") from None
    return [sheet for sheet in sheets if sheet.rows]


def _rows(name: str, results: Any, formulas: Any) -> Iterator[Row]:
    # Some programs state a sheet's size wrongly, and the rows past it would be lost.
    results.reset_dimensions()
    formulas.reset_dimensions()
    sheet, count = f"{name}[{results.title}]", 0
    for number, (row, typed) in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        if (count := count + max(1, len(row))) > limits.SHEET_CELLS:
            raise InputError(f"{sheet}: over the limit of {limits.SHEET_CELLS:,} cells. Split it.")
        cells = [_cell(sheet, cell, each.data_type == "f") for cell, each in zip(row, typed, strict=True)]
        if any(map(is_filled, cells)):
            yield f"{sheet}:{number}", cells


def is_filled(cell: str | Cell) -> bool:
    return isinstance(cell, Cell) or bool(cell.strip())


def _cell(sheet: str, cell: Any, is_formula: bool) -> str | Cell:
    if cell.value is None:
        is_missing = is_formula and cell.data_type == "n"
        return Cell(f"{sheet}:{cell.coordinate}", None, fault=_UNCALCULATED) if is_missing else ""
    if cell.data_type == "e":
        return Cell(f"{sheet}:{cell.coordinate}", None, fault=f"the error {cell.value}")
    if isinstance(cell.value, str | bool):
        # Excel writes a control character, such as a carriage return, as _x000D_.
        return regex.sub(r"_x00([01][0-9A-F])_", lambda code: chr(int(code[1], 16)), str(cell.value))
    return Cell(f"{sheet}:{cell.coordinate}", cell.value, cell.number_format)


def _format_number(value: float, number_format: str, locale: str | None) -> str | None:
    """The number as Excel shows it, but without grouping. None for a fraction or another rare format."""
    from babel import numbers

    exact, separator = Decimal(f"{value:.15g}"), numbers.get_decimal_symbol(locale or "en")
    if number_format.lower() in ("general", "@"):
        return f"{exact:f}".replace(".", separator)
    if not (parts := _NUMBER_FORMAT.fullmatch(number_format.split(";")[0])):
        return None
    exact *= 100 if "%" in regex.sub(_LITERAL, "", parts[0]) else 1
    pattern = f"{'0' * parts['whole'].count('0')}.{parts['fixed'] or ''}{parts['optional'] or ''}"
    with localcontext(rounding=ROUND_HALF_UP, prec=400):
        digits = numbers.format_decimal(abs(exact), pattern.rstrip("."), "en").replace(".", separator)
    before, after = (_UNSHOWN.sub(r"\1\2\3", parts[side]) for side in ("before", "after"))
    return f"{'-' * (exact < 0)}{before.lstrip()}{digits}{after.rstrip()}"


def _format_date(value: date | time, number_format: str, locale: str | None) -> str:
    """The date or time as text. The month is named, so that it cannot be taken for the day."""
    from babel import dates

    pieces = []
    if isinstance(value, date):
        fields = "y" * ("y" in number_format) + "MMMM" + "d" * ("d" in number_format)
        if not locale:
            pieces.append(f"{value:%Y-%m-%d}")
        elif fields == "yMMMMd":
            pieces.append(dates.format_date(value, "long", locale))
        else:
            pieces.append(dates.format_skeleton(fields, value, locale=locale))
    if isinstance(value, datetime | time) and regex.search("[hs]", number_format):
        clock = f"{value.hour % 12 or 12 if 'am/pm' in number_format else value.hour}:{value.minute:02}"
        clock += f":{value.second:02}" * bool(value.second)
        clock += (" AM", " PM")[value.hour >= 12] * ("am/pm" in number_format)
        pieces = [*pieces, clock] if regex.search("[yd]", number_format) else [clock]
    return " ".join(pieces)
