"""The engines' and the watermark's caches, and the set of all that a group of languages shares."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import cast

from besttake.audio.sound import Audio
from besttake.engines.protocol import Request
from besttake.engines.spec import EngineSpec
from besttake.errors import BesttakeError
from besttake.keys import clip_key, digest
from besttake.models.weights import Model
from besttake.plan.models import speed_of
from besttake.plan.plan import LanguagePart
from besttake.run.cache import Cache
from besttake.run.context import Run
from besttake.run.learning import LearningQueue
from besttake.run.verdicts import Judges
from besttake.search.sentences import SENTENCES
from besttake.store.takes import TakeFacts
from besttake.takes import Flag
from besttake.voices.crops import excerpt
from besttake.voices.recordings import Voice
from besttake.voices.slices import Slice
from besttake.workers.protocol import Batch, EncodedTake, Stage
from besttake.workers.queue import Item, Queue

WATERMARK_BATCH = 16
MAX_FAILURES = 8
"""Failures in a row that stop the run. Those on one text count once, as it may be the cause."""
_AUDITION_SENTENCES = frozenset(chain(*SENTENCES.values()))


class Queues:
    """Every queue, for languages that have the same models, and so can share their batches."""

    def __init__(self, run: Run, parts: Sequence[LanguagePart]) -> None:
        plan, models, languages = run.plan, run.models[parts[0].language], [part.language for part in parts]
        self.references: dict[str, Voice | Slice] = {}
        """What the requests name by key. Their samples are read only for a worker that lacks them."""
        can_wait = not run.policy.awaits(plan)
        self.judges = Judges(models, languages, plan.voice_language, run.store.takes, run.progress, can_wait)
        self.engines = {label: SynthesisQueue(model, run, self) for label, model in models.engines.items()}
        self.learning = {
            label: LearningQueue(models.engines[label], run, self.judges.slice_transcripts)
            for label, spec in parts[0].specs.engines.items()
            if spec.learning_settings is not None
        }
        self.watermark = WatermarkQueue(plan.watermark, run.store.takes) if plan.watermark else None

    @property
    def all(self) -> list[Queue]:
        return [
            *self.learning.values(),
            *self.engines.values(),
            *self.judges.queues,
            *filter(None, [self.watermark]),
        ]


class TakeCache(Cache[Item, EncodedTake, TakeFacts]):
    def stored(self, key: str) -> TakeFacts | None:
        return self._store.find(key)

    def store(self, results: Mapping[str, EncodedTake]) -> None:
        self._store.add({key: (take.flag, take.flac, take.seconds) for key, take in results.items()})


class SynthesisQueue(TakeCache[Request]):
    stage = Stage.SYNTHESISE

    def __init__(self, model: Model, run: Run, queues: Queues) -> None:
        super().__init__(model, run.store.takes)
        self._run, self._progress, self._queues = run, run.progress, queues
        self._failures: dict[str, str] = {}

    def batch(self, items: Mapping[str, Request]) -> Batch:
        return replace(
            super().batch(items),
            speaker_judge=self._queues.judges.embeddings.model_id,
            speed=speed_of(cast(EngineSpec, self.model.spec)),
        )

    def reference(self, key: str) -> Audio:
        source = self._queues.references[key]
        return excerpt(source) if isinstance(source, Voice) else source.audio

    def store(self, results: Mapping[str, EncodedTake]) -> None:
        embedded = [(take.flac, take.embedding) for take in results.values() if take.flac and take.embedding]
        self._queues.judges.embeddings.store({clip_key([digest(flac)]): each for flac, each in embedded})
        for key, take in results.items():
            self._progress.count_made(key, self.unfinished[key].item.spoken, take.raw_seconds)
        self._run.save_cost()
        super().store(results)
        for key, take in results.items():
            spoken = self.unfinished[key].item.spoken
            if take.error:
                self._progress.warn(f"{self.model.spec.name} failed on a take: {take.error}")
                self._failures[key if spoken in _AUDITION_SENTENCES else spoken] = take.error
            else:
                self._failures.clear()
        # A failure comes back sooner than a take, so wait for the takes that were queued before it.
        newest = max(self.unfinished[key].serial for key in results)
        oldest_left = next(
            (each.serial for key, each in self.unfinished.items() if key not in results), newest
        )
        if oldest_left >= newest:
            self._check_some_engine_works()

    def failed_result(self, cause: str) -> EncodedTake:
        return EncodedTake(Flag.ERROR, error=f"it kills the worker: {cause}")

    def _check_some_engine_works(self) -> None:
        """While any does, the search moves the takes to it."""
        if all(len(queue._failures) >= MAX_FAILURES for queue in self._queues.engines.values()):
            raise BesttakeError(
                f"{self.model.spec.name} fails on every take ({self._failures.popitem()[1]}). "
                "Finished takes are kept: fix the cause and repeat the command."
            )


class WatermarkQueue(TakeCache[bytes]):
    stage = Stage.WATERMARK

    def batch_size(self, device: str) -> int:
        return WATERMARK_BATCH
