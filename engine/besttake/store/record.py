"""Read `run.json` back."""

import json
from pathlib import Path
from typing import Any

from besttake.errors import InputError
from besttake.store.outputs import RECORD

FORMAT = 1


def read_record(folder: Path) -> dict[str, Any] | None:
    """`None` unless a run has finished there."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        version = int(record["format"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    if version > FORMAT:
        raise InputError(
            f"{folder / RECORD}: written by a newer besttake (format {version}; this one reads {FORMAT}). "
            "Upgrade besttake, or choose another folder."
        )
    return record


def finished_record(folder: Path) -> dict[str, Any]:
    if record := read_record(folder):
        return record
    raise InputError(f"{folder}: its run has not finished. Repeat the run first.")
