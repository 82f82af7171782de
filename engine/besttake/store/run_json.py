"""Read and validate `run.json`. `besttake.run` writes it."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, StrictInt, StrictStr, ValidationError

from besttake import limits
from besttake.errors import InputError
from besttake.store.layout import RUN_JSON

FORMAT = 1


class _DamagedRunJsonError(InputError):
    def __init__(self, folder: Path, cause: str) -> None:
        super().__init__(
            f"{folder / RUN_JSON}: damaged ({cause}). Repeat the run, which writes it again from the store."
        )


class _Weights(BaseModel):
    source: StrictStr


class _Engine(BaseModel):
    weights: list[_Weights]


class _Models(BaseModel):
    engines: list[_Engine]


class _Licence(BaseModel, extra="forbid"):
    name: StrictStr
    use: StrictStr


class _RunJson(BaseModel):
    """The fields that are read. Any others are allowed."""

    format: StrictInt = Field(ge=1)
    rate: StrictInt = Field(ge=limits.RATES.start, lt=limits.RATES.stop)
    models: dict[str, _Models]
    licences: dict[str, _Licence]
    files: list[StrictStr]
    missing: list[StrictStr]
    unfinished: list[StrictStr] = []


def read_run_json(folder: Path) -> dict[str, Any] | None:
    """`None` unless a run has finished there and its `run.json` is valid."""
    try:
        return _read(folder)
    except (OSError, _DamagedRunJsonError):
        return None


def require_run_json(folder: Path) -> dict[str, Any]:
    """As `read_run_json`, but a missing or damaged file is an error."""
    try:
        return _read(folder)
    except FileNotFoundError:
        raise InputError(f"{folder}: its run has not finished. Repeat the run first.") from None


def _read(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RUN_JSON).read_bytes())
    except (ValueError, RecursionError):
        raise _DamagedRunJsonError(folder, "it is cut short, or is not JSON") from None
    if not isinstance(record, dict):
        raise _DamagedRunJsonError(folder, "it is not a JSON object")
    if isinstance(version := record.get("format"), int) and version > FORMAT:
        raise InputError(
            f"{folder / RUN_JSON}: written by a newer besttake (format {version}; this one reads {FORMAT}). "
            "Upgrade besttake, or choose another folder."
        )
    try:
        _RunJson.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"]))
        raise _DamagedRunJsonError(
            folder, f"{field!r} is {'missing' if fault['type'] == 'missing' else 'of the wrong kind'}"
        ) from None
    return record
