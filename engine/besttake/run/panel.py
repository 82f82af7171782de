"""One language's verdicts: from the store if it has them, and from the workers if not."""

from asyncio import gather
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import numpy as np

from besttake.judges.protocol import Embedding
from besttake.run.models import Models
from besttake.run.stages import Comparing, Hearing, Judging, Subject
from besttake.run.tally import Tally
from besttake.store.takes import TakeStore
from besttake.voices import Window
from besttake.workers.pool import Pool

FindSubject = Callable[[], Awaitable[Subject]]
"""Called only if the store lacks the verdict, since the audio may have to be made again."""


class Panel:
    def __init__(
        self,
        language: str,
        voice_language: str | None,
        models: Models,
        store: TakeStore,
        pool: Pool,
        tally: Tally,
    ) -> None:
        self._pool = pool
        self._comparing = Comparing(models.speaker, store)
        self._hearings = [Hearing(model, language, store, tally) for model in models.recognisers.values()]
        self._slice_hearing = Hearing(self._hearings[0].model, voice_language, store, tally)
        self._windows: dict[Window, Embedding] = {}

    @property
    def lanes(self) -> list[Judging]:
        return [self._comparing, *self._hearings, self._slice_hearing]

    async def embedding(self, key: str, find: FindSubject) -> Embedding:
        return np.frombuffer(await self._verdict(self._comparing, key, find), "<f4")

    async def embed_windows(self, windows: Sequence[Window]) -> list[Embedding]:
        if new := [window for window in windows if window not in self._windows]:
            found = await gather(
                *(self.embedding(window.key, partial(_find_window, window)) for window in new)
            )
            self._windows.update(zip(new, found, strict=True))
        return [self._windows[window] for window in windows]

    async def transcripts(self, key: str, find: FindSubject) -> list[str]:
        return [
            each.decode() for each in await gather(*(self._verdict(h, key, find) for h in self._hearings))
        ]

    async def slice_transcript(self, window: Window) -> str:
        return (await self._verdict(self._slice_hearing, window.key, partial(_find_window, window))).decode()

    async def _verdict(self, judging: Judging, key: str, find: FindSubject) -> bytes:
        while (verdict := judging.verdict(key)) is None:
            await self._pool.do(judging, key, await find())
        return verdict


async def _find_window(window: Window) -> Subject:
    return lambda: window.audio
