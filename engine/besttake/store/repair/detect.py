"""Find out whether a store's database is damaged, without changing it."""

import sqlite3
from pathlib import Path

from besttake.store.layout import DATABASE, JOURNAL, REVIEW, SCRATCH, TAKES, WAL
from besttake.store.repair.sqlite_format import MAGIC, PAGE_BYTES, read_header_fields
from besttake.store.schema import FORMAT, tables_with_damaged_rows

_MALFORMED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_OVERWRITTEN = "part of it is missing or overwritten"


def file_damage(folder: Path) -> str | None:
    """What is wrong with the file's size or header, if anything.

    This is checked before SQLite opens it, which would treat an empty file as new and delete its log.
    """
    path = folder / DATABASE
    if not path.exists() or (folder / JOURNAL).exists():  # SQLite rolls back what a kill left.
        return None
    if not (size := path.stat().st_size):
        return "it is empty" if _was_used(folder) else None
    # A full disk may leave part of a page, which is then complete in the log.
    if size < PAGE_BYTES or (size % PAGE_BYTES and not (folder / WAL).exists()):
        return "it is cut short"
    with path.open("rb") as file:
        header = file.read(20)
    # After the page size come the versions for writing and reading, which are 1 or 2.
    return None if header.startswith(MAGIC) and max(header[18:]) <= 2 else "its header is overwritten"


def table_damage(folder: Path, database: sqlite3.Connection) -> str | None:
    """What is wrong with the open database's structure or rows, if anything."""
    try:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if not (version or _was_used(folder)):
            return None
        if not version or not read_header_fields(folder):
            return _OVERWRITTEN
        if version > FORMAT:  # This release does not know its tables.
            return None
        if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            return _OVERWRITTEN
        tables = tables_with_damaged_rows(database)
    except UnicodeDecodeError:  # SQLite's message quotes the garbled schema.
        return _OVERWRITTEN
    except sqlite3.DatabaseError as error:
        # SQLITE_ERROR is what a missing table or column raises.
        if is_malformed(error) or getattr(error, "sqlite_errorcode", None) in (None, sqlite3.SQLITE_ERROR):
            return _OVERWRITTEN
        raise
    return f"some rows of {' and '.join(tables)} are garbled" if tables else None


def is_malformed(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _MALFORMED


def _was_used(folder: Path) -> bool:
    """Whether the tables were ever created. Each of these files is made only after them."""
    return any((folder / name).exists() for name in (SCRATCH, TAKES, REVIEW))
