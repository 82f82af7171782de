"""Read the rows of a damaged SQLite file, page by page.

SQLite itself stops at the first page that it cannot read, and reads nothing of a file whose header is gone.
The layout is that of its documentation's "Database File Format".
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

PAGE_BYTES = 4_096
"""SQLite's default, which every store has."""
MAGIC = b"SQLite format 3\0"
SCHEMA_PAGE = 1
_HEADER_BYTES, _LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 100, 32, 24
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


class Pages:
    def __init__(self, file: BinaryIO, log: BinaryIO) -> None:
        """`log` is the write-ahead log that a killed run left, or is empty."""
        self._file, self._log = file, log
        self._logged = _committed_frames(log)

    def page(self, number: int) -> bytes:
        """Short, or empty, where the file was cut."""
        if number < 1:
            return b""
        file = self._log if number in self._logged else self._file
        file.seek(self._logged.get(number, (number - 1) * PAGE_BYTES))
        return file.read(PAGE_BYTES)

    def rows(self, root: int) -> Iterator[Row]:
        """All that can be reached from a table's root page."""
        waiting, seen = [root], set()
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                with suppress(*_UNREADABLE):
                    yield from self._cells(number, waiting)

    def _cells(self, number: int, children: list[int]) -> Iterator[Row]:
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
        size, at = _varint(page, at)
        rowid, at = _varint(page, at) if has_rowid else (None, at)
        most = PAGE_BYTES - 35 if has_rowid else (PAGE_BYTES - 12) * 64 // 255 - 23
        least = (PAGE_BYTES - 12) * 32 // 255 - 23
        here = size if size <= most else least + (size - least) % (PAGE_BYTES - 4)
        here = here if here <= most else least
        payload, link, seen = bytearray(page[at : at + here]), page[at + here : at + here + 4], set()
        while len(payload) < size:
            if link in seen:
                raise ValueError("its overflow pages form a loop")
            seen.add(link)
            overflow = self.page(*struct.unpack(">I", link))
            link = overflow[:4]
            payload += overflow[4:]
        return Row(rowid, _values(bytes(payload[:size])))


def _committed_frames(log: BinaryIO) -> dict[int, int]:
    """Where the log has the newest copy of each page."""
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


def _values(record: bytes) -> list[Value]:
    body, at = _varint(record, 0)
    header_end = body
    values: list[Value] = []
    while at < header_end:
        kind, at = _varint(record, at)
        value, size = _value(kind, record, body)
        values.append(value)
        body += size
    if body != len(record) or not values:
        raise ValueError("its header does not describe it")
    return values


def _value(kind: int, record: bytes, at: int) -> tuple[Value, int]:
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


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for index in range(at, at + 8):
        number = number << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return number, index + 1
    return number << 8 | data[at + 8], at + 9
