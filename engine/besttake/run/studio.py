"""All that one language's narrators share."""

from besttake.plan import Part
from besttake.run.models import Models
from besttake.run.panel import Panel
from besttake.run.stages import Commission, Speaking
from besttake.run.tally import Tally
from besttake.store.takes import TakeStore
from besttake.workers.pool import Pool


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
        self.part, self.models, self.store, self.pool, self.tally = part, models, store, pool, tally
        self.panel = Panel(part.language, voice_language, models, store, pool, tally)
        self._speaking: dict[str, Speaking] = {}
        for label, spec in part.cast.engines.items():
            self._speaking[label] = Speaking(
                spec, models.engines[label], store, tally, self._speaking.values()
            )
        pool.expect([*self._speaking.values(), *self.panel.lanes])

    async def make(self, engine: str, key: str, commission: Commission) -> None:
        await self.pool.do(self._speaking[engine], key, commission)
