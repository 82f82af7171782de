"""Decode a user's recording, in any format that FFmpeg reads, without holding it in memory."""

import io
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np
from platformdirs import user_cache_path

from besttake import limits
from besttake.audio.sound import SYNTHETIC, Audio, Samples
from besttake.errors import InputError, writing_to

_ON_DISK_FROM_S = 60  # That takes a file descriptor, and a job may have a thousand short voices.


class Recording:
    """A recording as mono at its own rate, read by sample range. A long one is kept in a temporary file."""

    def __init__(self, path: Path) -> None:
        self.rate, self.length = 0, 0
        self._file: IO[bytes] = io.BytesIO()
        self._lock = threading.Lock()
        weights = None
        with writing_to(user_cache_path("besttake")):
            for block, self.rate in _blocks(path):
                if weights is None:
                    weights = _channel_weights(path) if len(block) > 1 else np.ones(1, np.float32)
                self._append(weights @ block)
            self._file.flush()
        if not self.length:
            raise InputError(f"{path}: the recording is empty. Give one of at least 3 seconds.")

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def read(self, start: int = 0, stop: int | None = None) -> Audio:
        with self._lock:
            self._file.seek(4 * start)
            data = self._file.read(-1 if stop is None else 4 * (stop - start))
        return Audio(np.frombuffer(data, np.float32).copy(), self.rate)

    def _append(self, samples: Samples) -> None:
        if isinstance(self._file, io.BytesIO) and self.seconds > _ON_DISK_FROM_S:
            # Not in the usual temporary folder, which on many systems is itself in memory.
            held, folder = self._file, user_cache_path("besttake", ensure_exists=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, _discard, self._file)
            self._file.write(held.getbuffer())
        self._file.write(samples.tobytes())
        self.length += len(samples)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries once more to write what a full disk refused.
        file.close()


def _channel_weights(path: Path) -> Samples:
    """The weights for mixing down to mono.

    A plain mean would halve speech beside a dead channel, and cancel it beside an inverted one.
    """
    products = np.sum([block.astype(float) @ block.T for block, _ in _blocks(path)], axis=0)
    power = np.diag(products)
    live = power >= power.max() / 100
    signs = np.where(products[power.argmax()] < 0, -1, 1)
    return (live * signs / live.sum()).astype(np.float32)


def _blocks(path: Path) -> Iterator[tuple[Samples, int]]:
    with _as_input_error(str(path)), path.open("rb") as file:
        seconds = 0.0
        for block, rate in decode_blocks(str(path), file, limits.RECORDING_S):
            if rate not in limits.RATES:
                raise InputError(f"{path}: its rate is {rate:,} Hz. Give a recording of 4 to 384 kHz.")
            # Its header may have said less, or nothing.
            if (seconds := seconds + block.shape[1] / rate) > limits.RECORDING_S:
                raise _too_long(str(path))
            yield block, rate


def decode_blocks(name: str, file: BinaryIO, longest_s: float = np.inf) -> Iterator[tuple[Samples, int]]:
    """Decode about a second at a time. Each block is [channels, samples], with its rate."""
    import av

    # Given a file and not a name, FFmpeg goes by content, and cannot take a name for a URL.
    with _as_input_error(name), av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
        if not container.streams.audio:
            raise InputError(f"{name}: the file has no sound track. Give a recording of speech.")
        stream = container.streams.audio[0]
        if stream.codec_context is None:
            raise InputError(f"{name}: there is no decoder for its sound's codec. Export it as WAV or FLAC.")
        if (container.duration or 0) / av.time_base > longest_s:
            raise _too_long(name)
        to_float = av.AudioResampler("flt", frame_size=65_536)
        # `None` makes a resampler give up what it still holds.
        for frame in chain(container.decode(stream), [None]):
            for block in to_float.resample(frame):
                samples = block.to_ndarray().reshape(block.samples, -1).T
                yield np.nan_to_num(samples, posinf=0, neginf=0), block.sample_rate


def _too_long(name: str) -> InputError:
    return InputError(
        f"{name}: over the limit of {limits.RECORDING_S / 3_600:g} hours. A few minutes are enough."
    )


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    import av

    try:
        yield
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "its format changes part-way"
        raise InputError(
            f"{name}: cannot be read as audio ({reason}). Export it again as WAV, FLAC, MP3, M4A or Ogg."
        ) from None


def is_synthetic(path: Path) -> bool:
    """Whether it is an audio file that besttake wrote, judging by the comment in its metadata."""
    import av

    try:
        with (
            path.open("rb") as file,
            av.open(
                file, "r", options={"protocol_whitelist": "none"}, metadata_errors="replace"
            ) as container,
        ):
            # Ogg keeps its tags with the stream.
            tags = [container.metadata, *(stream.metadata for stream in container.streams.audio)]
    except (av.FFmpegError, OSError, ValueError):
        return False
    return any(
        name.lower() == "comment" and text == SYNTHETIC for each in tags for name, text in each.items()
    )
