"""The CSVs, written row by row so that a long job's are never held in memory."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from typing import TextIO

from besttake.results.audit import AuditTotals
from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.rows import (
    AuditRow,
    ChapterRow,
    EngineRow,
    JudgeRow,
    LineRow,
    TakeRow,
    TranscriptRow,
    VoiceRow,
)
from besttake.results.summary import EngineTotals, VoiceTotals
from besttake.store.layout import REPORT, RUN_JSON

TABLES: Mapping[type, str] = {
    LineRow: "metrics/lines.csv",
    TakeRow: "metrics/takes.csv",
    TranscriptRow: "metrics/transcripts.csv",
    VoiceRow: "metrics/voices.csv",
    EngineRow: "metrics/engines.csv",
}
BOOK_TABLES: Mapping[type, str] = {**TABLES, ChapterRow: "metrics/chapters.csv"}
OPTIONAL_TABLES: Mapping[type, str] = {JudgeRow: "metrics/judges.csv", AuditRow: "metrics/audit.csv"}
"""Written only if they have rows."""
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
        self._audit = AuditTotals()
        self._scratch, self._names = scratch, {**tables, **OPTIONAL_TABLES}
        self._files: dict[type, TextIO] = {}
        for kind in tables:
            self._file(kind)

    @property
    def voices(self) -> list[VoiceRow]:
        return [totals.row(*names) for names, totals in self._voices.items()]

    @property
    def engines(self) -> list[EngineRow]:
        return self._engines.rows()

    @cached_property
    def audit(self) -> list[AuditRow]:
        """Once every line has been added."""
        return self._audit.rows()

    def add(self, line: LineRows) -> None:
        self._voices.setdefault((line.language, line.voice), VoiceTotals()).add(line)
        self._engines.add(line)
        self.write([*filter(None, [line.row]), *line.takes, *line.transcripts, *line.judges])
        self._audit.add(line.judges)
        if line.flagged:
            self.flagged.append(line.flagged)

    def write(self, rows: Iterable[object]) -> None:
        for row in rows:
            csv.writer(self._file(type(row))).writerow(map(as_cell, vars(row).values()))

    def finish(self) -> dict[str, Path]:
        """Each table's file in the scratch folder, by the name that it is to have."""
        self.write([*self.voices, *self.engines, *self.audit])
        self.close()
        return {self._names[kind]: Path(file.name) for kind, file in self._files.items()}

    def close(self) -> None:
        for file in self._files.values():
            file.close()

    def _file(self, kind: type) -> TextIO:
        if kind not in self._files:
            path = self._scratch / Path(self._names[kind]).name
            self._files[kind] = path.open("w", encoding="utf-8", newline="")
            csv.writer(self._files[kind]).writerow(field.name for field in fields(kind))
        return self._files[kind]


def output_names(audio: Iterable[str], tables: Mapping[type, str]) -> list[str]:
    """All that a run may write in its folder."""
    return [RUN_JSON, REPORT, *tables.values(), *OPTIONAL_TABLES.values(), *audio]


def as_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # Otherwise a spreadsheet would run it as a formula.
    return value
