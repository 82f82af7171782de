"""The base of every table of settings, and how a wrong one is reported."""

import difflib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo

from besttake.errors import InputError


class Settings(BaseModel):
    """Frozen, and strict about names: a misspelt key must not cost a night on the defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


S = TypeVar("S", bound=Settings)


def parse_settings(kind: type[S], values: Mapping[str, Any], place: str, base: Path = Path()) -> S:
    """Check `values`, which came from `place`. Paths among them are taken from the folder `base`."""
    try:
        return kind.model_validate(values, context=base)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in fault["loc"])
        if fault["type"] == "extra_forbidden":
            raise InputError(f"{place}: {key} is not a setting. {_suggest(kind, fault['loc'])}") from None
        problem = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        problem = "should be a table" if fault["type"] == "model_type" else problem
        value = "" if isinstance(fault["input"], Mapping) else f" = {fault['input']!r}"
        raise InputError(f"{place}: {key or 'the table'}{value}: {problem}.") from None


def _suggest(kind: type[BaseModel], location: tuple[int | str, ...]) -> str:
    if location[-1] in kind.model_fields:
        return "Move it above the first [table]."
    schema = kind.model_json_schema()
    tables = [schema, *schema.get("$defs", {}).values()] if len(location) > 1 else [schema]
    known = [name for table in tables for name in table.get("properties", {})]
    if close := difflib.get_close_matches(str(location[-1]), set(known) - {str(location[-1])}, n=1):
        return f"Did you mean {close[0]}?"
    return "docs/jobs.md lists the settings."


def _from_base(path: Path, info: ValidationInfo) -> Path:
    if str(path) == "-":
        return path
    # Path's own method raises on a name such as "~notes.txt".
    return (info.context or Path()) / os.path.expanduser(path)  # noqa: PTH111


def _check_path(written: object) -> object:
    # An unset shell variable gives an empty one, which would pass for the working folder.
    if written == "" or "\0" in str(written):
        raise ValueError("should be the path of a file or folder")
    return written


def locate_source(source: str, info: ValidationInfo) -> str:
    path = _from_base(Path(source), info)
    if source and path.is_dir():
        return str(path.resolve())
    # In the hub's cache a file is a link to a blob, which has lost its suffix.
    return str(path.parent.resolve() / path.name) if path.suffix == ".onnx" and path.is_file() else source


JobPath = Annotated[Path, BeforeValidator(_check_path), AfterValidator(_from_base)]
"""A path that is relative to the job file."""

Source = Annotated[str, AfterValidator(locate_source)]
"""A hub name, or a folder or ONNX file that is relative to the job file."""

ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str | os.PathLike) else value)
"""For a list that may be written as its only item."""
