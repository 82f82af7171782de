"""Compare a submission's files with real recordings of the same lines."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import FiniteFloat, TypeAdapter

from besttake.audio.decode import Recording
from besttake.audio.levels import frame_levels
from besttake.audio.sound import Audio
from besttake.errors import InputError, OnWarning
from besttake.keys import content_key, file_digest, samples_key
from besttake.metrics.signal_checks import has_speech
from besttake.store.takes import TakeStore

MAX_CONCURRENT = 2
"""A pair of clips of a minute each takes 600 MB to compare."""
_JUDGE = "acoustics 1"
_FIGURES = TypeAdapter(dict[str, FiniteFloat | None])


@dataclass(frozen=True)
class AcousticsRow:
    language: str
    voice: str
    line: int
    mcd: float | None
    f0_rmse_hz: float | None
    f0_correlation: float | None
    voicing_error: float | None


class RealRecordings:
    """Computes MCD and pitch errors, and caches them in the store as verdicts."""

    def __init__(self, store: TakeStore, warn: OnWarning) -> None:
        self._store, self._warn = store, warn
        self._slots = asyncio.Semaphore(MAX_CONCURRENT)

    async def compare(self, submitted: Audio, path: Path) -> dict[str, float | None] | None:
        try:
            key = content_key(samples_key(submitted.samples, submitted.rate), file_digest(path))
        except OSError as error:
            self._warn(f"{path}: {error.strerror}, so it is not compared.")
            return None
        if stored := self._store.verdict(_JUDGE, key):
            return json.loads(stored)
        async with self._slots:
            figures = await asyncio.to_thread(_compare, submitted, path, self._warn)
        if figures:
            self._store.add_verdicts(_JUDGE, {key: json.dumps(figures).encode()})
        return figures


def _compare(submitted: Audio, path: Path, warn: OnWarning) -> dict[str, float | None] | None:
    """`None`, with a warning, if the recording cannot be used. The other lines are still compared."""
    from besttake.metrics.acoustics import MAX_CLIP_S, compare_acoustics

    try:
        real = Recording(path)
    except InputError as error:
        warn(str(error))
        return None
    if max(submitted.seconds, real.seconds) > MAX_CLIP_S:
        warn(f"{path}: it or its line's file is longer than {MAX_CLIP_S} s, so the two are not compared.")
    elif not has_speech(frame_levels(real.read())):
        warn(f"{path}: the recording is silent, so it is not compared.")
    else:
        return vars(compare_acoustics(submitted, real.read()))
    return None
