"""Read the rows of a damaged SQLite file, page by page.

SQLite itself stops at the first page that it cannot read, and reads nothing of a file whose header is gone.
The layout is that of its documentation's "Database File Format".
"""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from besttake.store.layout import DATABASE, WAL

PAGE_BYTES = 4_096
"""SQLite's default, which every store has."""
MAGIC = b"SQLite format 3\0"
SCHEMA_PAGE = 1
_HEADER_BYTES, _LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 100, 32, 24
_USER_VERSION_OFFSET = 60
_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FLOAT, _FIRST_BLOB = 7, 12
_UNREADABLE = (ValueError, IndexError, struct.error)

Value = int | float | str | bytes | None


class Row(NamedTuple):
    rowid: int | None
    """A table `WITHOUT ROWID` has none, and the columns of its primary key come first."""
    values: list[Value]


class PageReader:
    def __init__(self, file: BinaryIO, log: BinaryIO) -> None:
        """`log` is the write-ahead log that a killed run left, or is empty."""
        self._file, self._log = file, log
        self._logged = _committed_frames(log)

    def page(self, number: int) -> bytes:
        """A page's bytes, which are short or empty if the file was truncated."""
        if number < 1:
            return b""
        file = self._log if number in self._logged else self._file
        file.seek(self._logged.get(number, (number - 1) * PAGE_BYTES))
        return file.read(PAGE_BYTES)

    def rows(self, root: int) -> Iterator[Row]:
        """Every readable row of the B-tree that starts at a table's root page."""
        waiting, seen = [root], set()
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                with suppress(*_UNREADABLE):
                    yield from self._page_rows(number, waiting)

    def _page_rows(self, number: int, children: list[int]) -> Iterator[Row]:
        """One page's rows. The pages that it points to are appended to `children`."""
        page, start = self.page(number), _HEADER_BYTES * (number == SCHEMA_PAGE)
        kind, _, count, _, _, last_child = struct.unpack_from(">BHHHBI", page, start)
        is_interior = kind in (_INDEX_INTERIOR, _TABLE_INTERIOR)
        if is_interior:
            children.append(last_child)
        elif kind not in (_INDEX_LEAF, _TABLE_LEAF):
            return
        for offset in struct.unpack_from(f">{count}H", page, start + 8 + 4 * is_interior):
            with suppress(*_UNREADABLE):
                if is_interior:
                    children += struct.unpack_from(">I", page, offset)
                if kind != _TABLE_INTERIOR:
                    yield self._row(page, offset + 4 * is_interior, has_rowid=kind == _TABLE_LEAF)

    def _row(self, page: bytes, at: int, has_rowid: bool) -> Row:
        size, at = _read_varint(page, at)
        rowid, at = _read_varint(page, at) if has_rowid else (None, at)
        # The format's formulas for how much of the payload is on this page. The rest is on overflow pages.
        max_local = PAGE_BYTES - 35 if has_rowid else (PAGE_BYTES - 12) * 64 // 255 - 23
        min_local = (PAGE_BYTES - 12) * 32 // 255 - 23
        local = size if size <= max_local else min_local + (size - min_local) % (PAGE_BYTES - 4)
        end = at + (local if local <= max_local else min_local)
        payload, link, seen = bytearray(page[at:end]), page[end : end + 4], set()
        while len(payload) < size:
            if link in seen:
                raise ValueError("its overflow pages form a loop")
            seen.add(link)
            overflow = self.page(*struct.unpack(">I", link))
            link = overflow[:4]
            payload += overflow[4:]
        return Row(rowid, _decode_record(bytes(payload[:size])))


@contextmanager
def open_pages(store: Path) -> Iterator[PageReader]:
    with (
        (store / DATABASE).open("rb") as file,
        (store / WAL).open("rb") if (store / WAL).exists() else io.BytesIO() as log,
    ):
        yield PageReader(file, log)


def read_header_fields(store: Path) -> tuple[int, int] | None:
    """The store's format (`user_version`) and purpose (`application_id`), if the header is intact."""
    with open_pages(store) as pages, suppress(struct.error):
        header = pages.page(SCHEMA_PAGE)
        version, _, purpose = struct.unpack_from(">III", header, _USER_VERSION_OFFSET)
        # Random bytes almost never give two small numbers.
        if header.startswith(MAGIC) and 0 < version < 100 and purpose < 100:
            return version, purpose
    return None


def _committed_frames(log: BinaryIO) -> dict[int, int]:
    """By page number, the offset in the write-ahead log of the page's newest committed copy."""
    salt = log.read(_LOG_HEADER_BYTES)[16:24]
    committed: dict[int, int] = {}
    pending: dict[int, int] = {}
    size = _FRAME_HEADER_BYTES + PAGE_BYTES
    while len(frame := log.read(size)) == size and frame[8:16] == salt:
        number, is_commit = struct.unpack_from(">II", frame)
        pending[number] = log.tell() - PAGE_BYTES
        if is_commit:
            committed |= pending
            pending.clear()
    return committed


def _decode_record(record: bytes) -> list[Value]:
    body, at = _read_varint(record, 0)
    header_end = body
    values: list[Value] = []
    while at < header_end:
        kind, at = _read_varint(record, at)
        value, size = _decode_value(kind, record, body)
        values.append(value)
        body += size
    if body != len(record) or not values:
        raise ValueError("its header does not describe it")
    return values


def _decode_value(kind: int, record: bytes, at: int) -> tuple[Value, int]:
    """The value of this serial type, and its size in bytes."""
    if kind in _CONSTANTS:
        return _CONSTANTS[kind], 0
    if size := _INTEGER_BYTES.get(kind):
        return int.from_bytes(record[at : at + size], "big", signed=True), size
    if kind == _FLOAT:
        return struct.unpack_from(">d", record, at)[0], 8
    if kind < _FIRST_BLOB:
        raise ValueError("no value is of this type")
    size, is_text = divmod(kind - _FIRST_BLOB, 2)
    data = record[at : at + size]
    return data.decode() if is_text else data, size


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    number = 0
    for index in range(at, at + 8):
        number = number << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return number, index + 1
    return number << 8 | data[at + 8], at + 9
