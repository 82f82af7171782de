"""One language's takes and verdicts: from the store if it has them, and from the workers if not."""

from collections.abc import Awaitable, Callable

import numpy as np

from besttake.judges.protocol import Embedding
from besttake.plan import Part
from besttake.run.models import Models
from besttake.run.stages import Commission, Comparing, Hearing, Judging, Speaking, Subject
from besttake.run.tally import Tally
from besttake.store.takes import TakeStore
from besttake.workers.pool import Pool

FindSubject = Callable[[], Awaitable[Subject]]
"""Called only if the store lacks the verdict, since the audio may have to be made again."""


class Studio:
    def __init__(
        self,
        part: Part,
        voice_language: str | None,
        models: Models,
        store: TakeStore,
        pool: Pool,
        tally: Tally,
    ) -> None:
        self.part, self.models, self.store, self.tally = part, models, store, tally
        self._pool = pool
        self._speaking = Speaking(part.engine, models.engine, store, tally)
        self._comparing = Comparing(models.speaker, store)
        self._hearing = {
            language: Hearing(models.recogniser, language, store, tally)
            for language in (part.language, voice_language)
        }

    async def make(self, key: str, commission: Commission) -> None:
        await self._pool.do(self._speaking, key, commission)

    async def embedding(self, key: str, find: FindSubject) -> Embedding:
        return np.frombuffer(await self._verdict(self._comparing, key, find), "<f4")

    async def transcript(self, key: str, find: FindSubject, language: str | None) -> str:
        return (await self._verdict(self._hearing[language], key, find)).decode()

    async def _verdict(self, judging: Judging, key: str, find: FindSubject) -> bytes:
        while (verdict := judging.verdict(key)) is None:
            await self._pool.do(judging, key, await find())
        return verdict
