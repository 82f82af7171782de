"""The queues that make takes, and how their results reach the store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import cast

from besttake.audio.sound import Audio
from besttake.engines.protocol import Request
from besttake.engines.spec import EngineSpec
from besttake.errors import BesttakeError
from besttake.keys import clip_key, digest
from besttake.models.budget import Budget
from besttake.models.weights import Model
from besttake.plan.plan import LanguagePart
from besttake.run.context import Run
from besttake.run.verdicts import VerdictCache
from besttake.search.sentences import SENTENCES
from besttake.store.takes import TakeStore
from besttake.takes import Flag
from besttake.workers.messages import Batch, MadeTake, Stage
from besttake.workers.queue import Queue, RequestQueue

WATERMARK_BATCH = 16
MAX_FAILURES = 8
"""In a row, after which the engine is at fault. A user's text counts once, since the fault may be its own."""
_AUDITION_SENTENCES = frozenset(chain(*SENTENCES.values()))


class Queues:
    """Of languages that have the same models, and so can share their batches."""

    def __init__(self, run: Run, parts: Sequence[LanguagePart], work_left: Callable[[], Budget]) -> None:
        plan, models, languages = run.plan, run.models[parts[0].language], [part.language for part in parts]
        self.references: dict[str, Callable[[], Audio]] = {}
        """How to read the audio that a request names by its key."""
        self.verdicts = VerdictCache(
            models, languages, plan.voice_language, run.store, run.progress, work_left
        )
        self.engines = {
            label: SynthesisQueue(model, work_left, run, self) for label, model in models.engines.items()
        }
        self.watermark = WatermarkQueue(plan.watermark, work_left, run.store) if plan.watermark else None

    @property
    def all(self) -> list[Queue]:
        return [*self.engines.values(), *self.verdicts.queues, *filter(None, [self.watermark])]


class SynthesisQueue(RequestQueue[Request, MadeTake]):
    stage = Stage.SYNTHESISE

    def __init__(self, model: Model, work_left: Callable[[], Budget], run: Run, queues: Queues) -> None:
        super().__init__(model, work_left)
        self._run, self._progress, self._queues = run, run.progress, queues
        self._failures: dict[str, str] = {}

    def batch_size(self, device: str) -> int:
        return cast(EngineSpec, self.model.spec).batch_size(device)

    def batch(self, items: Mapping[str, Request]) -> Batch:
        return replace(super().batch(items), speaker_judge=self._queues.verdicts.embeddings.model_id)

    def reference(self, key: str) -> Audio:
        return self._queues.references[key]()

    def keep(self, results: Mapping[str, MadeTake]) -> None:
        embedded = [(made.flac, made.embedding) for made in results.values() if made.flac and made.embedding]
        self._queues.verdicts.embeddings.keep({clip_key([digest(flac)]): each for flac, each in embedded})
        for key, made in results.items():
            self._progress.count_made(key, self.unfinished[key].item.spoken, made.raw_seconds)
        self._run.note_cost()
        _add(self._run.store, results)
        for key, made in results.items():
            spoken = self.unfinished[key].item.spoken
            if made.error:
                self._progress.warn(f"{self.model.spec.name} failed on a take: {made.error}")
                self._failures[key if spoken in _AUDITION_SENTENCES else spoken] = made.error
            else:
                self._failures.clear()
        # A failure comes back sooner than a take, so those that were asked for before it have their say.
        newest = max(self.unfinished[key].serial for key in results)
        if (
            next((each.serial for key, each in self.unfinished.items() if key not in results), newest)
            >= newest
        ):
            self._check_some_engine_works()

    def give_up(self, cause: str) -> MadeTake:
        return MadeTake(Flag.ERROR, error=f"it kills the worker: {cause}")

    def _check_some_engine_works(self) -> None:
        """While any does, the search moves the takes to it."""
        if all(len(queue._failures) >= MAX_FAILURES for queue in self._queues.engines.values()):
            raise BesttakeError(
                f"{self.model.spec.name} fails on every take ({self._failures.popitem()[1]}). "
                "Finished takes are kept: fix the cause and repeat the command."
            )


class WatermarkQueue(RequestQueue[bytes, MadeTake]):
    stage = Stage.WATERMARK

    def __init__(self, model: Model, work_left: Callable[[], Budget], store: TakeStore) -> None:
        super().__init__(model, work_left)
        self._store = store

    def batch_size(self, device: str) -> int:
        return WATERMARK_BATCH

    def keep(self, results: Mapping[str, MadeTake]) -> None:
        _add(self._store, results)

    def give_up(self, cause: str) -> MadeTake:
        raise BesttakeError(
            f"The watermark keeps failing ({cause}), and no line is written without it. "
            "Finished takes are kept: fix the cause and repeat the command."
        )


def _add(store: TakeStore, results: Mapping[str, MadeTake]) -> None:
    store.add({key: (made.flag, made.flac, made.seconds) for key, made in results.items()})
