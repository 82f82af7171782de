"""The CSVs, written row by row so that a long job's are never held in memory."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path

from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.rows import EngineRow, LineRow, TakeRow, TranscriptRow, VoiceRow
from besttake.results.summary import EngineTotals, VoiceTotals

TABLES: Mapping[type, str] = {
    LineRow: "metrics/lines.csv",
    TakeRow: "metrics/takes.csv",
    TranscriptRow: "metrics/transcripts.csv",
    VoiceRow: "metrics/voices.csv",
    EngineRow: "metrics/engines.csv",
}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class Tables:
    """The open CSV files of one run, in the scratch folder, and the totals of the lines added so far."""

    def __init__(
        self, scratch: Path, engines: Mapping[str, Iterable[str]], tables: Mapping[type, str] = TABLES
    ) -> None:
        """`engines` are by language, and `tables` gives a file's name for each kind of row."""
        self.flagged: list[FlaggedLine] = []
        self._voices: dict[tuple[str, str], VoiceTotals] = {}
        self._engines = EngineTotals(engines)
        self._names = tables
        self._files = {
            kind: (scratch / Path(name).name).open("w", encoding="utf-8", newline="")
            for kind, name in tables.items()
        }
        for kind, file in self._files.items():
            csv.writer(file).writerow(field.name for field in fields(kind))

    @property
    def voices(self) -> list[VoiceRow]:
        return [totals.row(*names) for names, totals in self._voices.items()]

    @property
    def engines(self) -> list[EngineRow]:
        return self._engines.rows()

    def add(self, line: LineRows) -> None:
        self._voices.setdefault((line.language, line.voice), VoiceTotals()).add(line)
        self._engines.add(line)
        self.write([*filter(None, [line.row]), *line.takes, *line.transcripts])
        if line.flagged:
            self.flagged.append(line.flagged)

    def write(self, rows: Iterable[object]) -> None:
        for row in rows:
            csv.writer(self._files[type(row)]).writerow(map(as_cell, vars(row).values()))

    def finish(self) -> dict[str, Path]:
        """Each table's file in the scratch folder, by the name that it is to have."""
        self.write([*self.voices, *self.engines])
        self.close()
        return {self._names[kind]: Path(file.name) for kind, file in self._files.items()}

    def close(self) -> None:
        for file in self._files.values():
            file.close()


def from_cell(cell: str) -> str:
    """The text that `as_cell` was given."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def as_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # Otherwise a spreadsheet would run it as a formula.
    return value
