"""The store's tables, and what a valid row of each looks like."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from pydantic import TypeAdapter

from besttake.takes import BROKEN, Flag, Take

FORMAT = 1
PIN = TypeAdapter(tuple[Take, ...])

# takes      each take's flag, length and the hash of its audio file
# wishes     each line's override; `readings` is its least number of candidates
# fates      whether a finished search kept a take, which `prune` goes by
# verdicts   what a judge returned for some audio: an embedding or a transcript
# outputs    the ledger: each file that besttake wrote in the output folder, and its hash
# checksums  of the verdicts
SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS takes (
    key TEXT PRIMARY KEY, flag TEXT, audio_sha256 TEXT, seconds REAL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS wishes (line TEXT PRIMARY KEY, readings INTEGER NOT NULL, pin TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS fates (key TEXT PRIMARY KEY, kept INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS verdicts (
    judge TEXT, subject TEXT, value BLOB NOT NULL, PRIMARY KEY (judge, subject)
);
CREATE TABLE IF NOT EXISTS outputs (path TEXT, sha256 TEXT, PRIMARY KEY (path, sha256)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS checksums (
    judge TEXT, subject TEXT, crc32 INTEGER, PRIMARY KEY (judge, subject)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Purpose(IntEnum):
    """What an output folder holds. Commands never share one: each would remove the other's files."""

    RUN = 0
    TRAINING_SET = 1
    ADAPTED_MODEL = 2


def _is_hex(column: str, length: int) -> str:
    return f"(typeof({column}) = 'text' AND length({column}) = {length} AND {column} NOT GLOB '*[^0-9a-f]*')"


_IS_BROKEN = f"flag IN {tuple(map(str, sorted(BROKEN)))} AND audio_sha256 IS NULL AND seconds IS NULL"
_HAS_AUDIO = (
    f"(flag IS NULL OR flag IN {tuple(map(str, sorted(set(Flag) - BROKEN)))}) "
    f"AND {_is_hex('audio_sha256', 64)} AND seconds > 0 AND seconds < 86400"
)
# For the tables that every release has. A verdict's value depends on its judge, so is checked when read.
VALID_ROWS = {
    "takes": f"{_is_hex('key', 32)} AND ({_IS_BROKEN} OR {_HAS_AUDIO})",
    "wishes": f"{_is_hex('line', 32)} AND typeof(readings) = 'integer' AND readings BETWEEN 0 AND 1000000 "
    "AND is_pin(CAST(pin AS BLOB))",
    "fates": f"{_is_hex('key', 32)} AND kept IN (0, 1)",
    "verdicts": "typeof(judge) = 'text' AND typeof(subject) = 'text' AND typeof(value) != 'null'",
    "outputs": f"typeof(path) = 'text' AND is_name(CAST(path AS BLOB)) AND {_is_hex('sha256', 64)}",
}


def tables_with_damaged_rows(database: sqlite3.Connection) -> list[str]:
    return [name for name, rows in _damaged_rows(database) if database.execute(f"SELECT 1 {rows}").fetchone()]


def drop_damaged_rows(database: sqlite3.Connection) -> None:
    for _, rows in _damaged_rows(database):
        database.execute(f"DELETE {rows}")


@contextmanager
def durably(database: sqlite3.Connection) -> Iterator[None]:
    """A transaction that survives a power cut. Others may be rolled back by one, which only costs time."""
    database.execute("PRAGMA synchronous = FULL")
    with database:
        yield
    database.execute("PRAGMA synchronous = NORMAL")


def _damaged_rows(database: sqlite3.Connection) -> list[tuple[str, str]]:
    """Each table's name, and the `FROM ... WHERE` clause of its invalid rows."""
    database.create_function("is_pin", 1, _is_pin)
    database.create_function("is_name", 1, _is_name)
    return [(name, f"FROM {name} WHERE NOT coalesce({test}, 0)") for name, test in VALID_ROWS.items()]


def _is_pin(data: bytes | None) -> bool:
    try:
        PIN.validate_json(data or b"")
    except ValueError:
        return False
    return True


def _is_name(data: bytes | None) -> bool:
    try:
        return bool(data and data.decode() and b"\0" not in data)
    except UnicodeDecodeError:
        return False
