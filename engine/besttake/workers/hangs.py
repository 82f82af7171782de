"""Notice a worker that has made no progress for far longer than its work should take.

Progress is any answer to a call. The limits allow for a laptop's CPU that is busy with another program.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import count
from typing import Any, TypeVar

from besttake.audio.encode import from_bytes
from besttake.engines.protocol import LearningRequest, Request
from besttake.errors import WorkerDiedError
from besttake.text.duration import spoken_seconds
from besttake.voices.recordings import Window
from besttake.voices.strangers import Stranger
from besttake.workers.protocol import Stage, StoredClip
from besttake.workers.queue import Queue

T = TypeVar("T")

SHORTEST_LIMIT_S = 120
SLOWDOWN = 10
"""How many times longer work may take than its audio lasts, or than the slowest work has taken so far."""
ENGINE_S_PER_GB, JUDGE_S_PER_GB = 100, 20
"""For each second of audio and each gigabyte of weights."""
PROMPT_S = 10
"""An item costs this much more audio than its own: an engine's slice, or a judge's padding."""
STEP_AUDIO_S = 2
"""One step of a rolling engine costs no more than this much audio does alone."""
LOADING_S, LOADING_S_PER_GB = 240, 300
"""For the imports, a cold disk and compiling."""


class WorkerHungError(WorkerDiedError):
    """A worker has made no progress within its limit."""


class Watchdog:
    """A timeout that stands still while the machine sleeps or the job is suspended."""

    def __init__(self) -> None:
        self._longest_wait_s = 0

    async def wait(self, call: Awaitable[T], limit_s: Callable[[], float]) -> T:
        """`limit_s` is asked again each time that it runs out, since work may have been added."""
        answer, deadline_s = asyncio.ensure_future(call), float(SHORTEST_LIMIT_S)
        try:
            # Ticks are counted and no clock is read, so a pause of any length counts as one second.
            for waited_s in count():
                if waited_s >= deadline_s:
                    deadline_s = max(limit_s(), SLOWDOWN * self._longest_wait_s)
                    if waited_s >= deadline_s:
                        raise WorkerHungError(f"it made no progress for {waited_s / 60:.0f} minutes")
                await tick(answer)
                if answer.done():
                    break
            self._longest_wait_s = max(self._longest_wait_s, waited_s)
            return answer.result()
        finally:
            if not answer.cancel() and not answer.cancelled():
                answer.exception()  # Or asyncio would log one that came as the wait was cancelled.


async def tick(answer: asyncio.Future[Any]) -> None:
    """Wait for one second, or until there is an answer."""
    await asyncio.wait([answer], timeout=1)


def loading_limit_s(file_bytes: int) -> float:
    return LOADING_S + LOADING_S_PER_GB * file_bytes / 1e9


def work_limit_s(queue: Queue, items: Sequence[object], device: str, is_rolling: bool) -> float:
    """How long a model may take over these items before it shows any progress."""
    lengths_s = [length_s for item in items for length_s in _lengths_s(item)]
    if is_rolling:
        audio_s: float = STEP_AUDIO_S
    elif device.startswith("cuda") and not queue.model.spec.cpu_only:
        audio_s = PROMPT_S + max(lengths_s)  # A card makes a batch sooner than a CPU makes one item.
    else:
        audio_s = PROMPT_S * len(lengths_s) + sum(lengths_s)
    s_per_gb = ENGINE_S_PER_GB if queue.stage is Stage.SYNTHESISE else JUDGE_S_PER_GB
    return SHORTEST_LIMIT_S + SLOWDOWN * max(lengths_s) + s_per_gb * queue.model.file_bytes / 1e9 * audio_s


def _lengths_s(item: Any) -> list[float]:
    """Of the audio that an item holds or asks for."""
    match item:
        case Request():
            return [spoken_seconds(item.spoken)]
        case LearningRequest():
            return [clip.audio.seconds for clip in item.clips]
        case StoredClip():
            return [item.decode().seconds]
        case Window() | Stranger():
            return [item.audio.seconds]
        case bytes():
            return [from_bytes(item).seconds]
        case _:
            return [item.seconds]
