"""The three CSVs, written row by row so that a long job's are never held in memory."""

import csv
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path

from besttake.results import FlaggedLine, LineResult, LineRow, TakeRow, VoiceRow, VoiceTotals

TABLES = {LineRow: "metrics/lines.csv", TakeRow: "metrics/takes.csv", VoiceRow: "metrics/voices.csv"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Tables:
    def __init__(self, scratch: Path) -> None:
        self.flagged: list[FlaggedLine] = []
        self._totals: dict[tuple[str, str], VoiceTotals] = {}
        self._files = {
            kind: (scratch / Path(name).name).open("w", encoding="utf-8", newline="")
            for kind, name in TABLES.items()
        }
        for kind, file in self._files.items():
            csv.writer(file).writerow(field.name for field in fields(kind))

    @property
    def voices(self) -> list[VoiceRow]:
        return [totals.row(*names) for names, totals in self._totals.items()]

    def add(self, result: LineResult) -> None:
        self._totals.setdefault((result.language, result.voice), VoiceTotals()).add(result)
        self._write([result.row] if result.row else [])
        self._write(result.takes)
        if result.flagged:
            self.flagged.append(result.flagged)

    def finish(self) -> dict[str, Path]:
        """Each table's file in the scratch folder, by the name that it is to have."""
        self._write(self.voices)
        self.close()
        return {TABLES[kind]: Path(file.name) for kind, file in self._files.items()}

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _write(self, rows: Iterable[LineRow | TakeRow | VoiceRow]) -> None:
        for row in rows:
            csv.writer(self._files[type(row)]).writerow(map(_cell, vars(row).values()))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # Otherwise a spreadsheet would run it.
    return value
