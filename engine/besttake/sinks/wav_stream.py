"""Write a WAV down a pipe while the rest of it is still being made."""

import io
import os
import stat
import struct
import sys
import threading
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from queue import SimpleQueue
from typing import BinaryIO

import numpy as np

from besttake.audio.encode import to_bytes, to_pcm
from besttake.audio.sound import Audio
from besttake.text.readers.files import STDIN

_UNKNOWN_SIZE = 0xFFFF_FFFF
"""Readers take it to mean that the sound runs to the end of the stream."""


class WavStream:
    """A thread does the writing, so a player that reads at the pace of speech holds up no synthesis."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # A buffered file's lock, held by a thread that waits for its reader, would crash Python as it exits.
        self._stdout: BinaryIO = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        self._pieces: SimpleQueue[Audio | None] = SimpleQueue()
        self._error: OSError | None = None
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def write(self, piece: Audio) -> None:
        if self._error:
            raise self._error
        self._pieces.put(piece)

    def finish(self) -> None:
        """Wait until all is written."""
        self._pieces.put(None)
        self._thread.join()
        if self._error:
            raise self._error

    def _write_all(self) -> None:
        if not (first := self._pieces.get()):
            return
        try:
            with nullcontext(self._stdout) if self._path == STDIN else self._path.open("wb", 0) as file:
                start = file.tell() if _can_be_rewritten(file) else None
                _write(file, _header(first.rate, None))
                size = sum(
                    _write(file, to_pcm(piece)) for piece in chain([first], iter(self._pieces.get, None))
                )
                if start is not None:
                    end = file.tell()
                    file.seek(start)
                    _write(file, _header(first.rate, size))
                    file.seek(end)
        except OSError as error:
            self._error = error


def _header(rate: int, data_bytes: int | None) -> bytes:
    empty = to_bytes(Audio(np.zeros(0, np.float32), rate), "WAV")
    riff, data = (_UNKNOWN_SIZE,) * 2 if data_bytes is None else (len(empty) - 8 + data_bytes, data_bytes)
    return empty[:4] + struct.pack("<I", riff) + empty[8:-4] + struct.pack("<I", data)


def _can_be_rewritten(file: BinaryIO) -> bool:
    """A file that the shell opened with >> takes every write at its end."""
    if sys.platform == "win32":
        return stat.S_ISREG(os.fstat(file.fileno()).st_mode)  # A pipe claims to be seekable there.
    import fcntl

    try:
        return file.seekable() and not fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND
    except io.UnsupportedOperation:  # It is in memory.
        return True


def _write(file: BinaryIO, data: bytes) -> int:
    """A signal can cut an unbuffered write short."""
    left = memoryview(data)
    while left:
        left = left[file.write(left) :]
    return len(data)
