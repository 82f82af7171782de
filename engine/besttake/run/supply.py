"""Answer a search's asks for one voice in one language: from the store if it can, from the worker if not."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from besttake.audio.edit import join
from besttake.audio.encode import from_bytes
from besttake.audio.sound import Audio
from besttake.engines.protocol import Reference, Request
from besttake.errors import BesttakeError
from besttake.keys import content_key, seed_from
from besttake.plan import Part, Plan
from besttake.run.verdicts import Subject, Verdicts
from besttake.score import mean_cosine
from besttake.search.asks import Ask, Clip, Compare, Hear, Speak
from besttake.search.audition import SliceFacts
from besttake.slices import clipped_share
from besttake.takes import Flag, Order, Take
from besttake.text.duration import spoken_seconds
from besttake.text.spoken import spoken_form
from besttake.voices import Voice, Window, draw_crops, excerpt

# An engine that fails on this many different texts in a row is at fault, and not the texts.
MAX_FAILED_TEXTS = 8


class Supply:
    def __init__(self, plan: Plan, part: Part, voice: Voice, verdicts: Verdicts) -> None:
        self.part = part
        self.voice = voice
        self.slices = {slice_.key: slice_ for slice_ in plan.slices[voice]}
        self._plan = plan
        self._verdicts = verdicts
        self._store, self._worker, self._tally = verdicts.store, verdicts.worker, verdicts.tally
        self._crops = draw_crops(voice, plan.job.seed)
        self._transcripts: dict[str, str] = {}
        self._failed_texts: set[str] = set()

    def answer(self, ask: Ask) -> Sequence[Any]:
        match ask:
            case Speak(orders):
                return self._takes(orders)
            case Compare(clips):
                return self._similarities(clips, self._crops.selection)
            case Hear(takes):
                subjects = [self._subject(Clip((take,))) for take in takes]
                return self._verdicts.transcripts(subjects, self.part.language)

    def slice_facts(self) -> list[SliceFacts]:
        embeddings = self._verdicts.embeddings(_subjects(list(self.slices.values())))
        centre = [np.mean(embeddings, axis=0)]
        return [
            SliceFacts(key, mean_cosine(embedding, centre), slice_.speech_s, clipped_share(slice_))
            for (key, slice_), embedding in zip(self.slices.items(), embeddings, strict=True)
        ]

    def heldout_similarity(self, clip: Clip) -> float | None:
        return self._similarities([clip], self._crops.heldout)[0] if self._crops.heldout else None

    def audio(self, clip: Clip) -> Audio:
        """Just what the judges hear, and what is written."""
        return join([self._take_audio(take) for take in clip.takes], clip.pauses_s)

    def _similarities(self, clips: Sequence[Clip], crops: Sequence[Window]) -> list[float]:
        targets = self._verdicts.embeddings(_subjects(crops))
        embeddings = self._verdicts.embeddings([self._subject(clip) for clip in clips])
        return [mean_cosine(embedding, targets) for embedding in embeddings]

    def _subject(self, clip: Clip) -> Subject:
        return content_key([take.key for take in clip.takes], clip.pauses_s), partial(self.audio, clip)

    def _takes(self, orders: Sequence[Order]) -> list[Take]:
        if self.part.engine.needs_transcript:
            self._transcribe_slices([order.slice_key for order in orders])
        keys = [self._key(order) for order in orders]
        flags = self._store.flags(keys)
        self._tally.count_takes(flags, made=False)
        unmade = {key: order for key, order in zip(keys, orders, strict=True) if key not in flags}
        # Neighbours in length make batches with little padding.
        queue = sorted(unmade.items(), key=lambda entry: spoken_seconds(entry[1].spoken))
        size = self.part.engine.batch_size(self._worker.device)
        for start in range(0, len(queue), size):
            flags |= self._make(dict(queue[start : start + size]))
        return [Take(key, order, flags[key]) for key, order in zip(keys, orders, strict=True)]

    def _key(self, order: Order) -> str:
        # No line number or file name goes in, so that editing the text leaves the other lines' takes valid.
        return content_key(
            self.part.engine.name,
            self._verdicts.models.engine.key,
            self.part.language,
            order.slice_key,
            self._transcripts.get(order.slice_key),
            self.voice.key if self.part.engine.needs_voice else None,
            order.spoken,
            order.attempt,
            order.retry,
            self._plan.job.seed,
        )

    def _make(self, orders: dict[str, Order]) -> dict[str, Flag | None]:
        requests = [self._request(key, order) for key, order in orders.items()]
        with self._tally.timing("speak"):
            batch = self._worker.speak(self.part.engine, requests)
        for (key, order), made in zip(orders.items(), batch, strict=True):
            self._store.add(key, made.flag, made.flac)
            self._note_outcome(order, made.error)
        self._tally.count_takes(orders, made=True)
        return {key: made.flag for key, made in zip(orders, batch, strict=True)}

    def _note_outcome(self, order: Order, error: str) -> None:
        if not error:
            self._failed_texts.clear()
            return
        self._tally.warn(f"{self.part.engine.name} failed on a take: {error}")
        self._failed_texts.add(order.spoken)
        if len(self._failed_texts) >= MAX_FAILED_TEXTS:
            raise BesttakeError(
                f"{self.part.engine.name} fails on every take ({error}). "
                "Finished takes are kept: mend the cause and repeat the command."
            )

    def _request(self, key: str, order: Order) -> Request:
        transcript = self._transcripts.get(order.slice_key, "")
        slice_ = Reference(order.slice_key, self.slices[order.slice_key].audio, transcript)
        voice = self._whole_voice if self.part.engine.needs_voice else None
        return Request(order.spoken, seed_from(key), slice_, voice)

    @cached_property
    def _whole_voice(self) -> Reference:
        return Reference(self.voice.key, excerpt(self.voice))

    def _transcribe_slices(self, keys: Sequence[str]) -> None:
        new = [self.slices[key] for key in dict.fromkeys(keys) if key not in self._transcripts]
        language = self._plan.voice_language
        for slice_, text in zip(new, self._verdicts.transcripts(_subjects(new), language), strict=True):
            self._transcripts[slice_.key] = spoken_form(text, language) if language else text

    def _take_audio(self, take: Take) -> Audio:
        if (flac := self._store.flac(take.key)) is None:
            self._tally.warn("Some of the store's audio was missing or damaged, and is being made again.")
            self._make({take.key: take.order})
            flac = self._store.flac(take.key)
        if flac is None:
            raise BesttakeError("A damaged take came out broken when it was made again. Repeat the command.")
        return from_bytes(flac)


def _subjects(windows: Sequence[Window]) -> list[Subject]:
    return [(window.key, partial(getattr, window, "audio")) for window in windows]
