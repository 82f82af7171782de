"""The last finished run's review, as JSON Lines: the run, and then each line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter

from besttake.errors import InputError
from besttake.keys import file_digest
from besttake.reviews import LineReview, RunReview
from besttake.store.database import SCRATCH
from besttake.store.files import move_into_place

REVIEW = "review.jsonl"
_RUN, _LINE = TypeAdapter(RunReview), TypeAdapter(LineReview)


def write_review(store: Path, run: RunReview, lines: Iterable[LineReview]) -> None:
    staged, path = store / SCRATCH / REVIEW, store / REVIEW
    with staged.open("wb") as file:
        # A path need not be valid UTF-8, which only the standard library's escapes can carry.
        file.write(json.dumps(_RUN.dump_python(run)).encode() + b"\n")
        file.writelines(_LINE.dump_json(line) + b"\n" for line in lines)
    if path.is_file() and file_digest(path) == file_digest(staged):
        staged.unlink()
    else:
        move_into_place(staged, path)


def read_run(store: Path) -> RunReview:
    with _opened(store) as file:
        return _RUN.validate_python(json.loads(file.readline()))


def read_lines(store: Path) -> Iterator[LineReview]:
    with _opened(store) as file:
        file.readline()
        yield from map(_LINE.validate_json, file)


@contextmanager
def _opened(store: Path) -> Iterator[BinaryIO]:
    try:
        with (store / REVIEW).open("rb") as file:
            yield file
    except (FileNotFoundError, ValueError):
        raise InputError(f"{store.parent}: no run has finished here. Repeat the run first.") from None
