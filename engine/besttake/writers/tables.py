"""The three CSVs."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import fields

from besttake.results import LineResult, LineRow, TakeRow, VoiceRow

TABLES = {LineRow: "metrics/lines.csv", TakeRow: "metrics/takes.csv", VoiceRow: "metrics/voices.csv"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Tables:
    def __init__(self) -> None:
        self._buffers = {kind: io.StringIO() for kind in TABLES}
        for kind, buffer in self._buffers.items():
            csv.writer(buffer).writerow(field.name for field in fields(kind))

    def add(self, voice: VoiceRow, results: Sequence[LineResult]) -> None:
        self._write([voice])
        self._write(result.row for result in results if result.row)
        self._write(take for result in results for take in result.takes)

    def files(self) -> dict[str, bytes]:
        return {TABLES[kind]: buffer.getvalue().encode() for kind, buffer in self._buffers.items()}

    def _write(self, rows: Iterable[LineRow | TakeRow | VoiceRow]) -> None:
        for row in rows:
            csv.writer(self._buffers[type(row)]).writerow(map(_cell, vars(row).values()))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # Otherwise a spreadsheet would run it.
    return value
