"""Answer a search's queries for one voice in one language: from the store, or else from the workers."""

from asyncio import Task, create_task, gather
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from besttake.engines.protocol import LearntVoice, Reference, Request
from besttake.keys import clip_key, content_key, seed_from, with_same_seed
from besttake.plan.plan import LanguagePart
from besttake.run.cache import Value
from besttake.run.context import Run
from besttake.run.learning import LEARNING_S
from besttake.run.progress import Step
from besttake.run.queues import Queues
from besttake.run.similarity import SpeakerPanel
from besttake.run.verdicts import JudgeQueue
from besttake.search.prior import SliceFeatures, find_outliers, shortlist, slice_penalty
from besttake.search.queries import Clip, Compare, Query, Rate, Result, Search, Synthesise, Transcribe
from besttake.takes import Order, Origin, Take
from besttake.text.languages.detection import likeliest_language
from besttake.text.pronunciations import Pronunciations
from besttake.text.spoken import spoken_form
from besttake.voices.crops import draw_crops
from besttake.voices.recordings import Voice
from besttake.voices.slices import Slice, cleanest, clipped_share
from besttake.workers.protocol import UNSENT, StoredClip

LARGE_BATCH = 8
"""From this size up, a recogniser takes little longer over a full batch than over one clip."""


class TakeChangedError(Exception):
    """A take's audio was gone, and did not come out the same again. What was learnt of it no longer holds."""


class VoiceTakes:
    """A voice's takes and their verdicts, by key. What the store lacks is queued for the workers."""

    def __init__(self, run: Run, part: LanguagePart, voice: Voice, queues: Queues) -> None:
        self.run, self.part, self.voice, self.judges = run, part, voice, queues.judges
        self.slices = {slice_.key: slice_ for slice_ in run.plan.slices[voice]}
        self.crops = draw_crops(voice, run.plan.job.seed)
        self._plan, self._store, self._queues = run.plan, run.store.takes, queues
        self._panel = SpeakerPanel(list(self.judges.speakers.values()), self.crops.selection)
        self._pronunciations = Pronunciations(run.plan.assignments.lines[part.language], part.language)
        self._slice_texts: dict[str, str] = {}
        self._transcripts: dict[Origin, str] = {}
        self._likely_slices: list[str] = []
        self._lessons: dict[str, tuple[str, list[Slice]]] = {}
        """For each engine that learns a voice, the key of what it learns, and its slices."""
        self._remade: dict[str, str] = {}
        self._learnt: dict[str, Task[LearntVoice]] = {}
        self.variants = {label: next(iter(spec.variants), "") for label, spec in part.specs.engines.items()}
        """By engine, the one that an order gets unless it names its own."""
        # A short voice may be its own only slice, under the same key.
        queues.references |= {voice.key: voice, **self.slices}

    async def run_search(self, search: Search[Result], step: Step | None = None) -> tuple[Result, list[Take]]:
        """Drive the generator to its end. Returns its result, and every take that it asked for."""
        answers: Any = None
        takes: list[Take] = []
        while True:
            try:
                query = search.send(answers)
            except StopIteration as stop:
                return stop.value, takes
            answers = await self._answer(query, step)
            takes += answers if isinstance(query, Synthesise) else ()

    async def slice_features(self, every: bool) -> list[SliceFeatures]:
        """The embedding and penalty of every slice, or of the shortlist alone."""
        penalties = self._penalties
        keys = list(penalties) if every else shortlist(penalties)
        lines = len(self._plan.lines(self.part, self.voice))
        is_likely = lines * self._plan.candidates_per_line(self.part, self.voice) >= len(keys)
        self._likely_slices = keys if is_likely else []
        embeddings = await self.judges.embeddings.embed_windows([self.slices[key] for key in keys])
        return [SliceFeatures(key, each, penalties[key]) for key, each in zip(keys, embeddings, strict=True)]

    async def slice_language(self, slice_key: str) -> str:
        """The job's `voice_language`, or else that of the slice's transcript."""
        return self._plan.voice_language or likeliest_language(
            await self._slice_text(slice_key), self.part.language
        )

    async def heldout_similarity(self, clip: Clip) -> float | None:
        crops = self.crops.heldout
        return await self._panel.to_crops(partial(self.verdict, clip), crops) if crops else None

    async def similarities(self, clips: Sequence[Clip], anchors: Sequence[Take] = ()) -> list[float]:
        """Each clip's to the voice's crops, or to `anchors` if there are any."""
        embedders = [partial(self.verdict, clip) for clip in clips]
        if anchors:
            others = [partial(self.verdict, Clip((take,))) for take in anchors]
            return await gather(*(self._panel.to_clips(each, others) for each in embedders))
        return await gather(*(self._panel.to_crops(each, self.crops.selection) for each in embedders))

    async def verdict(self, clip: Clip, queue: JudgeQueue[Value]) -> Value:
        key = clip_key([take.audio_sha256 for take in clip.takes], clip.pauses_s)
        return await queue.get(key, partial(self.stored, clip))

    async def watermarked(self, takes: Sequence[Take]) -> tuple[Take, ...]:
        flacs = [await self._flac(take) for take in takes]
        return tuple(await gather(*map(self._watermarked, takes, flacs)))

    async def is_available(self, take: Take) -> bool:
        """Whether a take that an earlier job made can still be had, just as it was."""
        engine, slice_key = take.order.origin
        is_ours = engine in self.part.specs.engines and slice_key in self.slices
        if self._store.flac(take) or (is_ours and await self._key(take.order) == take.key):
            with suppress(TakeChangedError):
                return bool(await self._flac(take))
        return False

    def slice_start_s(self, take: Take) -> float | None:
        """A pinned take may be from a slice that this job does not have."""
        slice_ = self.slices.get(take.order.origin.slice_key)
        return slice_.start_s if slice_ else None

    async def stored(self, clip: Clip) -> StoredClip:
        return StoredClip([await self._flac(take) for take in clip.takes], clip.pauses_s)

    @cached_property
    def _penalties(self) -> dict[str, float]:
        return {
            key: slice_penalty(each.speech_s, clipped_share(each), each.is_noisy)
            for key, each in self.slices.items()
        }

    async def _answer(self, query: Query, step: Step | None) -> Sequence[Any]:
        match query:
            case Synthesise(orders):
                return await gather(*(self._take(order, step) for order in orders))
            case Compare(clips, anchors):
                return await self.similarities(clips, anchors)
            case Transcribe(takes):
                return await gather(*map(self._transcripts_of, takes))
            case Rate(takes):
                return await gather(*map(self._quality_of, takes))

    async def _quality_of(self, take: Take) -> float | None:
        queue = self.judges.qualities
        return await self.verdict(Clip((take,)), queue) if queue else None

    async def _transcripts_of(self, take: Take) -> list[str]:
        queues = self.judges.transcripts[self.part.language]
        return await gather(*(self.verdict(Clip((take,)), queue) for queue in queues))

    async def _watermarked(self, take: Take, flac: bytes) -> Take:
        """The take with a watermark, which is a take of its own in the store."""
        queue = self._queues.watermark
        assert queue, "the job asks for a watermark"
        key = content_key(queue.model_id, take.audio_sha256)
        while not self._store.flac(watermarked := Take(key, take.order, *await queue.get_for(key, flac))):
            await queue.put(key, flac)
        return replace(watermarked, flag=take.flag)

    async def _slice_text(self, slice_key: str) -> str:
        if slice_key not in self._slice_texts:
            await self._transcribe_slice(slice_key)
        return self._slice_texts[slice_key]

    async def _transcribe_slice(self, slice_key: str) -> None:
        """With the voice's other likely slices, which would otherwise cost a batch each when picked."""
        language, keys = self._plan.voice_language, [slice_key]
        queue, device = self.judges.slice_transcripts, self._plan.placement.devices[0]
        if queue.batch_size(device) >= LARGE_BATCH and queue.stored(slice_key) is None:
            keys, self._likely_slices = [slice_key, *self._likely_slices], []
        texts = await gather(*(queue.get_for(key, self.slices[key]) for key in keys))
        self._slice_texts[slice_key] = spoken_form(texts[0], language) if language else texts[0]

    async def _take(self, order: Order, step: Step | None) -> Take:
        order = replace(order, variant=order.variant or self.variants[order.origin.engine])
        key, queue = await self._key(order), self._queues.engines[order.origin.engine]
        while key in self._remade:
            key = self._remade[key]
        take = Take(key, order, *await queue.get(key, partial(self._request, key, order)))
        self.run.progress.count_found(key)
        if step:
            step.count_take()
        return take

    async def _key(self, order: Order) -> str:
        engine, slice_key = order.origin
        context = await self._context(order)
        lesson = await self._lesson(engine)
        # No line number or file name goes in, so that editing the text leaves the other lines' takes valid.
        model = self.run.models[self.part.language].engines[engine]
        return content_key(
            model.spec.name,
            model.key,
            self.part.language,
            slice_key,
            *context,
            self._engine_text(order),
            order.attempt,
            order.retry,
            self._plan.job.seed,
            *filter(None, [lesson and lesson[0], order.variant]),
        )

    async def _lesson(self, engine: str) -> tuple[str, list[Slice]] | None:
        if engine in self._queues.learning and engine not in self._lessons:
            features = await self.slice_features(every=False)
            if engine not in self._lessons:  # Another take of the round may have got here meanwhile.
                outliers = find_outliers(features)
                inliers = [self.slices[each.key] for each in features if each.key not in outliers]
                slices = cleanest(inliers, LEARNING_S)
                self._lessons[engine] = self._queues.learning[engine].key(slices), slices
        return self._lessons.get(engine)

    def _engine_text(self, order: Order) -> str:
        reads_phonemes = self.part.specs.engines[order.origin.engine].to_phonemes
        return self._pronunciations.marked(order.spoken) if reads_phonemes else order.spoken

    async def _context(self, order: Order) -> tuple[str | None, str | None]:
        """The slice's transcript and the voice's key, each only if the engine uses it."""
        engine = self.part.specs.engines[order.origin.engine]
        transcript = await self._transcript(order.origin) if engine.uses_transcript(order.variant) else None
        return transcript, self.voice.key if engine.needs_voice else None

    async def _transcript(self, origin: Origin) -> str:
        if origin not in self._transcripts:
            label, slice_key = origin
            text, language = await self._slice_text(slice_key), await self.slice_language(slice_key)
            weights = self.run.models[self.part.language].engines[label].weights
            spec = self.part.specs.engines[label]
            self._transcripts[origin] = spec.prepare_transcript(text, language, weights)
        return self._transcripts[origin]

    async def _request(self, key: str, order: Order) -> Request:
        """A voice is learnt only when a take has to be made, and every take waits for the one learning."""
        engine = order.origin.engine
        if (lesson := await self._lesson(engine)) and engine not in self._learnt:
            self._learnt[engine] = create_task(self._queues.learning[engine].learn(*lesson))
        learnt = await self._learnt[engine] if lesson else None
        transcript, voice_key = await self._context(order)
        slice_ = Reference(order.origin.slice_key, UNSENT, transcript or "")
        voice = Reference(voice_key, UNSENT) if voice_key else None
        text = self._engine_text(order)
        return Request(text, seed_from(key), slice_, voice, self.part.language, learnt, order.variant)

    async def _flac(self, take: Take) -> bytes:
        """A take whose audio is gone is made again under a second key, since on a GPU it may differ.

        If it does, it replaces the first in this run alone. The first keeps its row and its verdicts, so
        any search that does not need its audio ends as it did before.
        """
        if flac := self._store.flac(take):
            return flac
        if self._store.find(take.key) != (take.flag, take.audio_sha256, take.seconds):
            raise TakeChangedError
        if not self.run.policy.caches_audition:  # A cached audition never has its audio.
            self.run.progress.warn("Some takes' audio was pruned, lost or damaged, and is being made again.")
        key, queue = with_same_seed(take.key), self._queues.engines[take.order.origin.engine]
        request = await self._request(key, take.order)
        while (facts := await queue.get_for(key, request))[1] == take.audio_sha256:
            if flac := self._store.flac(again := Take(key, take.order, *facts)):
                self._store.add({take.key: (take.flag, flac, take.seconds)})
                self._store.record_kept([again])
                return flac
            await queue.put(key, request)
        self._remade[take.key] = key
        raise TakeChangedError
