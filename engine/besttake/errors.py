"""Failures that the user can act on. Each message is one line: the place, the problem and the way out."""

import errno
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

OnWarning = Callable[[str], None]
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class BesttakeError(Exception):
    """The job was valid, but it could not be carried out."""


class InputError(BesttakeError):
    """A file, flag or setting is wrong. Raised before anything is written."""


class WrongLanguageError(InputError):
    """A text is plainly not in the language that it was given."""


class LanguageError(InputError):
    """An engine does not speak a language, though another may; or a book's language is in doubt."""


class ModelError(BesttakeError):
    """A model could not be fetched or loaded, or does not fit its device."""


class NoRoomError(ModelError):
    """A model ran out of memory. It may yet fit with fewer others beside it."""


class CacheTooLargeError(NoRoomError):
    """Memory ran out on a device whose models' caches could be smaller."""


class WorkerDiedError(Exception):
    """A worker is gone, or is in no state to go on. The message is the cause, in a few words."""


def in_the_way(path: Path, may_replace: bool = False) -> InputError:
    """`may_replace` is for a command whose `--replace` would write over the file."""
    way_out = "choose another --out, or add --replace" if may_replace else "or choose another --out"
    return InputError(f"{path}: in the way, and not written by besttake. Move it, {way_out}.")


def first_line(error: BaseException) -> str:
    """What a library's exception says, short enough to quote in a one-line message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def ignore(warning: str) -> None:
    """For a caller that has nowhere to show warnings."""


def listed(items: Sequence[object], most: int = 10) -> str:
    """The first few and a count of the rest, on one line. Spaces stay, since they may be in a file's name."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return " ".join(", ".join(map(str, items[:most])).splitlines()) + more


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {first_line(error)[:160]}"


def is_out_of_memory(error: BaseException) -> bool:
    """By its words, since the CPU's allocator, MPS and cuBLAS all raise a plain RuntimeError."""
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def is_out_of_room(error: BaseException | None) -> bool:
    """Whether the error, or one that caused it, is a full disk or quota."""
    return error is not None and (
        getattr(error, "errno", None) in _NO_ROOM
        # SQLite reports a quota as a write that failed.
        or getattr(error, "sqlite_errorname", None) in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        # Libraries in other languages pass on only the system's words.
        or any(words in str(error) for words in ("No space left", "quota exceeded", "File too large"))
        or is_out_of_room(error.__cause__ or error.__context__)
    )


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Add `path` to a full disk's error if it has none, as when a write to an open file fails."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and not error.filename:
            error.filename = str(path)
        raise


def size(bytes_: float) -> str:
    return f"{bytes_ / 1e9:,.1f} GB" if bytes_ >= 1e9 else f"{bytes_ / 1e6:,.1f} MB"
