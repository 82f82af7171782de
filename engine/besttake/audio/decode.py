"""Read a user's recording, whatever its format, without holding it in memory."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np

from besttake.audio.sound import Audio, Samples
from besttake.errors import InputError

_MAPPED_FROM_S = 60  # A mapping holds a file descriptor, and a job may have a thousand short voices.


def decode_recording(path: Path) -> Audio:
    """Mono at the recording's own rate. A long one is mapped from a temporary file."""
    with tempfile.TemporaryFile() as spool:
        weights, rate = None, 0
        for block, rate in _blocks(path):  # noqa: B007
            if weights is None:
                weights = _channel_weights(path) if len(block) > 1 else np.ones(1, np.float32)
            spool.write((weights @ block).tobytes())
        if not spool.tell():
            raise InputError(f"{path}: the recording is empty. Give one of at least 3 seconds.")
        spool.flush()
        audio = Audio(np.asarray(np.memmap(spool, np.float32, "r")), rate)
    return audio if audio.seconds >= _MAPPED_FROM_S else Audio(audio.samples.copy(), rate)


def _channel_weights(path: Path) -> Samples:
    """A plain mean would halve speech beside a dead channel, and cancel it beside an inverted one."""
    products = np.sum([block.astype(float) @ block.T for block, _ in _blocks(path)], axis=0)
    power = np.diag(products)
    live = power >= power.max() / 100
    signs = np.where(products[power.argmax()] < 0, -1, 1)
    return (live * signs / live.sum()).astype(np.float32)


def _blocks(path: Path) -> Iterator[tuple[Samples, int]]:
    with _explained(str(path)), path.open("rb") as file:
        yield from decode_blocks(str(path), file)


def decode_blocks(name: str, file: BinaryIO) -> Iterator[tuple[Samples, int]]:
    """About a second at a time, as [channels, samples] with the rate."""
    # Given a file and not a name, FFmpeg goes by content, and cannot take a name for a URL.
    with _explained(name), av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
        if not container.streams.audio:
            raise InputError(f"{name}: the file has no sound track. Give a recording of speech.")
        stream = container.streams.audio[0]
        to_float = av.AudioResampler("flt", frame_size=65_536)
        # `None` makes a resampler give up what it still holds.
        for frame in chain(container.decode(stream), [None]):
            for block in to_float.resample(frame):
                samples = block.to_ndarray().reshape(block.samples, -1).T
                yield np.nan_to_num(samples, posinf=0, neginf=0), block.sample_rate


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or "its format changes part-way"
        raise InputError(
            f"{name}: cannot be read as audio ({reason}). Export it again as WAV, FLAC, MP3, M4A or Ogg."
        ) from None
