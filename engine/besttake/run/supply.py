"""Answer a search's asks for one voice in one language."""

from asyncio import gather
from collections.abc import Callable, Sequence
from typing import Any

from besttake.audio.sound import Audio
from besttake.keys import content_key, seed_from
from besttake.plan import Plan
from besttake.run.panel import FindSubject
from besttake.run.stages import Commission, Subject
from besttake.run.studio import Studio
from besttake.score import mean_cosine
from besttake.search.asks import Ask, Clip, Compare, Hear, Result, Search, Speak
from besttake.search.promise import SliceFacts, candidates, handicap
from besttake.slices import clipped_share
from besttake.takes import Order, Origin, Take
from besttake.text.spoken import spoken_form
from besttake.voices import Voice, Window, draw_crops, excerpt
from besttake.workers.messages import Cue, StoredClip


class TakeChangedError(Exception):
    """A take's audio was gone, and did not come out the same again. What was learnt of it no longer holds."""


class Supply:
    def __init__(self, plan: Plan, voice: Voice, studio: Studio) -> None:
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
        handicaps = {key: handicap(each.speech_s, clipped_share(each)) for key, each in self.slices.items()}
        keys = list(handicaps) if every else candidates(handicaps)
        embeddings = await self._panel.embed_windows([self.slices[key] for key in keys])
        return [SliceFacts(key, each, handicaps[key]) for key, each in zip(keys, embeddings, strict=True)]

    async def heldout_similarity(self, clip: Clip) -> float | None:
        return (await self._similarities([clip], self._crops.heldout))[0] if self._crops.heldout else None

    async def stored(self, clip: Clip) -> StoredClip:
        return StoredClip([await self._flac(take) for take in clip.takes], clip.pauses_s)

    async def _answer(self, ask: Ask, on_take: Callable[[], None]) -> Sequence[Any]:
        match ask:
            case Speak(orders):
                return await gather(*(self._take(order, on_take) for order in orders))
            case Compare(clips):
                return await self._similarities(clips, self._crops.selection)
            case Hear(takes):
                return await gather(*(self._panel.transcripts(*self._subject(Clip((t,)))) for t in takes))

    async def _similarities(self, clips: Sequence[Clip], crops: Sequence[Window]) -> list[float]:
        targets = await self._panel.embed_windows(crops)
        embeddings = await gather(*(self._panel.embedding(*self._subject(clip)) for clip in clips))
        return [mean_cosine(embedding, targets) for embedding in embeddings]

    def _subject(self, clip: Clip) -> tuple[str, FindSubject]:
        async def find() -> Subject:
            stored = await self.stored(clip)
            return lambda: stored

        # By the samples and not by the takes' keys: on a GPU, a take made twice is not the same to the bit.
        return content_key([take.audio_sha256 for take in clip.takes], clip.pauses_s), find

    async def _take(self, order: Order, on_take: Callable[[], None]) -> Take:
        engine, slice_key = order.origin
        if self.part.cast.engines[engine].needs_transcript and slice_key not in self._transcripts:
            text, language = (
                await self._panel.slice_transcript(self.slices[slice_key]),
                self._plan.voice_language,
            )
            self._transcripts[slice_key] = spoken_form(text, language) if language else text
        key = self._key(order)
        if take := self._studio.store.find(key, order):
            self._studio.tally.count_found(key)
        while not take:
            await self._make(key, order)
            take = self._studio.store.find(key, order)
        on_take()
        return take

    def _key(self, order: Order) -> str:
        # No line number or file name goes in, so that editing the text leaves the other lines' takes valid.
        model = self._studio.models.engines[order.origin.engine]
        return content_key(
            model.spec.name,
            model.key,
            self.part.language,
            order.origin.slice_key,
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
            self._studio.tally.warn("Some takes' audio was pruned, lost or damaged, and is being made again.")
            await self._make(take.key, take.order)
            flac = store.flac(take)
        if flac is None:
            raise TakeChangedError
        return flac
