"""A clip's speaker similarity to one voice, by each speaker judge and by all of them together."""

from asyncio import gather
from collections.abc import Awaitable, Callable, Sequence
from statistics import fmean

from besttake.judges.protocol import Embedding
from besttake.metrics.score import mean_cosine
from besttake.metrics.speaker_scales import SpeakerScale, combine
from besttake.run.verdicts import EmbeddingQueue
from besttake.voices.recordings import Window
from besttake.voices.strangers import SPEEDS, Stranger

Embed = Callable[[EmbeddingQueue], Awaitable[Embedding]]
"""Gives one clip's embedding by any judge."""


class SpeakerPanel:
    """The speaker judges that choose a voice's takes."""

    def __init__(self, judges: Sequence[EmbeddingQueue], crops: Sequence[Window]) -> None:
        """The judges' scales are measured on `crops`."""
        self._judges, self._crops = judges, crops
        self._scales: Sequence[SpeakerScale] = ()

    async def to_crops(self, clip: Embed, crops: Sequence[Window]) -> float:
        return await self._combined(await gather(*(cosine_to(crops, clip, each) for each in self._judges)))

    async def to_clips(self, clip: Embed, others: Sequence[Embed]) -> float:
        async def cosine(judge: EmbeddingQueue) -> float:
            own, *targets = await gather(*(embed(judge) for embed in (clip, *others)))
            return mean_cosine(own, targets)

        return await self._combined(await gather(*map(cosine, self._judges)))

    async def _combined(self, cosines: Sequence[float]) -> float:
        if len(cosines) == 1:
            return cosines[0]
        self._scales = self._scales or await gather(*(measure_scale(self._crops, j) for j in self._judges))
        return combine(cosines, self._scales)


async def cosine_to(crops: Sequence[Window], clip: Embed, judge: EmbeddingQueue) -> float:
    targets = await judge.embed_windows(crops)
    return mean_cosine(await clip(judge), targets)


async def measure_scale(crops: Sequence[Window], judge: EmbeddingQueue) -> SpeakerScale:
    """Each crop, and the strangers that are made of it, against the other crops. A lone crop is halved."""
    if len(crops) == 1:
        voice, start, stop = crops[0].voice, crops[0].start, crops[0].stop
        crops = voice.window(start, (start + stop) // 2), voice.window((start + stop) // 2, stop)
    own = await judge.embed_windows(crops)
    others = [own[:index] + own[index + 1 :] for index in range(len(own))]
    strangers = await gather(*(judge.embed_windows([Stranger(c, speed) for c in crops]) for speed in SPEEDS))
    return SpeakerScale(
        stranger=fmean(fmean(map(mean_cosine, each, others)) for each in strangers),
        own=fmean(map(mean_cosine, own, others)),
    )
