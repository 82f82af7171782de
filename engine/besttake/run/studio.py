"""All that one language's narrators share."""

from dataclasses import replace

from besttake.keys import content_key
from besttake.plan import Part, Plan
from besttake.run.models import Models
from besttake.run.panel import Panel
from besttake.run.stages import Commission, Marking, Speaking
from besttake.run.tally import Tally
from besttake.store.takes import TakeStore
from besttake.store.wishes import Wishes
from besttake.takes import Take
from besttake.workers.pool import Pool


class Studio:
    def __init__(
        self,
        plan: Plan,
        part: Part,
        models: Models,
        store: TakeStore,
        wishes: Wishes,
        pool: Pool,
        tally: Tally,
    ) -> None:
        self.plan, self.part, self.models = plan, part, models
        self.store, self.wishes, self.pool, self.tally = store, wishes, pool, tally
        self.panel = Panel(part.language, plan.voice_language, models, store, pool, tally)
        self._speaking: dict[str, Speaking] = {}
        for label, spec in part.cast.engines.items():
            self._speaking[label] = Speaking(
                spec, models.engines[label], store, tally, self._speaking.values()
            )
        self._marking = [Marking(plan.watermark, store)] if plan.watermark else []
        pool.expect([*self._speaking.values(), *self.panel.lanes, *self._marking])

    async def make(self, engine: str, key: str, commission: Commission) -> None:
        await self.pool.do(self._speaking[engine], key, commission)

    async def mark(self, take: Take, flac: bytes) -> Take:
        """The take with a watermark, which is a take of its own in the store."""
        (lane,) = self._marking
        key = content_key(lane.slot, take.audio_sha256)
        while not ((marked := self.store.find(key, take.order)) and self.store.flac(marked)):
            await self.pool.do(lane, key, flac)
        return replace(marked, flag=take.flag)
