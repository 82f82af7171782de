"""Answer a search's asks for one voice in one language."""

from asyncio import gather
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from besttake.audio.sound import Audio
from besttake.judges.protocol import Embedding
from besttake.keys import content_key, seed_from
from besttake.run.panel import FindSubject
from besttake.run.stages import Commission, Subject
from besttake.run.studio import Studio
from besttake.score import mean_cosine
from besttake.search.asks import Ask, Clip, Compare, Hear, Result, Search, Speak
from besttake.search.promise import SliceFacts, candidates, handicap
from besttake.slices import clipped_share
from besttake.takes import Order, Origin, Take
from besttake.text.spoken import spoken_form
from besttake.voices import Voice, draw_crops, excerpt
from besttake.workers.messages import Cue, StoredClip


class TakeChangedError(Exception):
    """A take's audio was gone, and did not come out the same again. What was learnt of it no longer holds."""


class Supply:
    def __init__(self, voice: Voice, studio: Studio) -> None:
        plan = studio.plan
        self.part = studio.part
        self.voice = voice
        self.slices = {slice_.key: slice_ for slice_ in plan.slices[voice]}
        self._plan = plan
        self._studio, self._panel = studio, studio.panel
        self._crops = draw_crops(voice, plan.job.seed)
        self._transcripts: dict[str, str] = {}

    async def follow(self, search: Search[Result], on_take: Callable[[], None]) -> tuple[Result, list[Take]]:
        """The search's result, and every take that it asked for."""
        answers: Any = None
        takes: list[Take] = []
        while True:
            try:
                ask = search.send(answers)
            except StopIteration as stop:
                return stop.value, takes
            answers = await self._answer(ask, on_take)
            takes += answers if isinstance(ask, Speak) else ()

    async def slice_facts(self, every: bool) -> list[SliceFacts]:
        """Of every slice, or of the candidates alone."""
        handicaps = {
            key: handicap(each.speech_s, clipped_share(each), each.is_noisy)
            for key, each in self.slices.items()
        }
        keys = list(handicaps) if every else candidates(handicaps)
        embeddings = await self._panel.embed_windows([self.slices[key] for key in keys])
        return [SliceFacts(key, each, handicaps[key]) for key, each in zip(keys, embeddings, strict=True)]

    async def heldout_similarity(self, clip: Clip) -> float | None:
        crops = await self._panel.embed_windows(self._crops.heldout)
        return mean_cosine(await self.embedding(clip), crops) if crops else None

    async def similarities(self, clips: Sequence[Clip], anchors: Sequence[Take] = ()) -> list[float]:
        """To the voice, unless there are anchors."""
        targets = await gather(*(self.embedding(Clip((take,))) for take in anchors))
        targets = targets or await self._panel.embed_windows(self._crops.selection)
        return [mean_cosine(each, targets) for each in await gather(*map(self.embedding, clips))]

    async def embedding(self, clip: Clip) -> Embedding:
        return await self._panel.embedding(*self._subject(clip))

    async def marked(self, takes: Sequence[Take]) -> tuple[Take, ...]:
        flacs = [await self._flac(take) for take in takes]
        return tuple(await gather(*map(self._studio.mark, takes, flacs)))

    async def recall(self, take: Take) -> bool:
        """Whether a take that an earlier job made can still be had, just as it was."""
        if self._studio.store.flac(take):
            return True
        engine, slice_key = take.order.origin
        if (
            engine in self.part.cast.engines
            and slice_key in self.slices
            and await self._key(take.order) == take.key
        ):
            with suppress(TakeChangedError):
                return bool(await self._flac(take))
        return False

    def slice_start_s(self, take: Take) -> float | None:
        """A pinned take may be from a slice that this job does not have."""
        slice_ = self.slices.get(take.order.origin.slice_key)
        return slice_.start_s if slice_ else None

    async def stored(self, clip: Clip) -> StoredClip:
        return StoredClip([await self._flac(take) for take in clip.takes], clip.pauses_s)

    async def _answer(self, ask: Ask, on_take: Callable[[], None]) -> Sequence[Any]:
        match ask:
            case Speak(orders):
                return await gather(*(self._take(order, on_take) for order in orders))
            case Compare(clips, anchors):
                return await self.similarities(clips, anchors)
            case Hear(takes):
                return await gather(*(self._panel.transcripts(*self._subject(Clip((t,)))) for t in takes))

    def _subject(self, clip: Clip) -> tuple[str, FindSubject]:
        async def find() -> Subject:
            stored = await self.stored(clip)
            return lambda: stored

        # By the samples and not by the takes' keys: on a GPU, a take made twice is not the same to the bit.
        return content_key([take.audio_sha256 for take in clip.takes], clip.pauses_s), find

    async def _take(self, order: Order, on_take: Callable[[], None]) -> Take:
        key = await self._key(order)
        if take := self._studio.store.find(key, order):
            self._studio.tally.count_found(key)
        while not take:
            await self._make(key, order)
            take = self._studio.store.find(key, order)
        on_take()
        return take

    async def _key(self, order: Order) -> str:
        engine, slice_key = order.origin
        if self.part.cast.engines[engine].needs_transcript and slice_key not in self._transcripts:
            text, language = (
                await self._panel.slice_transcript(self.slices[slice_key]),
                self._plan.voice_language,
            )
            self._transcripts[slice_key] = spoken_form(text, language) if language else text
        # No line number or file name goes in, so that editing the text leaves the other lines' takes valid.
        model = self._studio.models.engines[engine]
        return content_key(
            model.spec.name,
            model.key,
            self.part.language,
            slice_key,
            *self._context(order.origin),
            order.spoken,
            order.attempt,
            order.retry,
            self._plan.job.seed,
        )

    def _context(self, origin: Origin) -> tuple[str | None, str | None]:
        """The slice's transcript and the voice's key, each only if the engine uses it."""
        engine = self.part.cast.engines[origin.engine]
        transcript = self._transcripts[origin.slice_key] if engine.needs_transcript else None
        return transcript, self.voice.key if engine.needs_voice else None

    async def _make(self, key: str, order: Order) -> None:
        transcript, voice_key = self._context(order.origin)
        cue = Cue(order.spoken, seed_from(key), order.origin.slice_key, transcript or "", voice_key)
        await self._studio.make(order.origin.engine, key, Commission(cue, self._reference))

    def _reference(self, key: str) -> Audio:
        return self.slices[key].audio if key in self.slices else excerpt(self.voice)

    async def _flac(self, take: Take) -> bytes:
        store = self._studio.store
        if (flac := store.flac(take)) is None and store.find(take.key, take.order) == take:
            if not self._plan.remembers_audition:  # What is remembered never has its audio.
                self._studio.tally.warn(
                    "Some takes' audio was pruned, lost or damaged, and is being made again."
                )
            await self._make(take.key, take.order)
            flac = store.flac(take)
        if flac is None:
            raise TakeChangedError
        return flac
