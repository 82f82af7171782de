"""The judges' caches, of embeddings, transcripts and qualities."""

from asyncio import gather
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from besttake.audio.sound import Audio
from besttake.errors import BesttakeError
from besttake.judges.protocol import Embedding, RecogniserSpec, SpeakerJudgeSpec
from besttake.keys import content_key
from besttake.models.weights import Model
from besttake.plan.downloads import Models
from besttake.run.cache import Value, VerdictCache
from besttake.run.progress import Progress
from besttake.store.takes import TakeStore
from besttake.voices.recordings import Window
from besttake.voices.strangers import Stranger
from besttake.workers.protocol import MOS_FORMAT, Batch, Stage, StoredClip

Subject = Audio | StoredClip | Window | Stranger
"""What a judge is given. A window's samples are not read until its batch is sent."""


class JudgeQueue(VerdictCache[Subject, Value]):
    def batch(self, items: Mapping[str, Subject]) -> Batch:
        return super().batch(
            {id_: each.audio if isinstance(each, Window | Stranger) else each for id_, each in items.items()}
        )


class EmbeddingQueue(JudgeQueue[Embedding]):
    stage = Stage.EMBED

    def __init__(self, model: Model, store: TakeStore) -> None:
        super().__init__(model, store, model.key)
        self._windows: dict[Window | Stranger, Embedding] = {}

    async def embed_windows(self, windows: Sequence[Window | Stranger]) -> list[Embedding]:
        """A voice's crops are wanted for every take, so these are also kept in memory."""
        if new := [window for window in windows if window not in self._windows]:
            found = await gather(*(self.get_for(window.key, window) for window in new))
            if not np.any(found):
                raise BesttakeError(
                    f"{self.model.spec.name} gives only zeros or NaN for {new[0].voice.path}. "
                    "Check its weights, or choose another --speaker."
                )
            self._windows.update(zip(new, found, strict=True))
        return [self._windows[window] for window in windows]

    def decode(self, data: bytes) -> Embedding:
        return np.frombuffer(data, "<f4")


class TranscriptionQueue(JudgeQueue[str]):
    stage = Stage.TRANSCRIBE

    def __init__(
        self, model: Model, language: str | None, store: TakeStore, progress: Progress, can_wait: bool
    ) -> None:
        super().__init__(model, store, content_key(model.key, language))
        self._language, self._progress, self.can_wait = language, progress, can_wait

    def decode(self, data: bytes) -> str:
        return data.decode(errors="replace")

    def batch(self, items: Mapping[str, Subject]) -> Batch:
        return replace(super().batch(items), language=self._language)

    def store(self, results: Mapping[str, bytes]) -> None:
        super().store(results)
        self._progress.transcripts_made += len(results)


class QualityQueue(JudgeQueue[float]):
    stage = Stage.RATE

    def __init__(self, model: Model, store: TakeStore) -> None:
        super().__init__(model, store, content_key(self.stage, model.key))

    def decode(self, data: bytes) -> float:
        return float(MOS_FORMAT.unpack(data)[0])


AnyJudgeQueue = EmbeddingQueue | QualityQueue | TranscriptionQueue


class Judges:
    """The judges' queues, for languages that have the same judges."""

    def __init__(
        self,
        models: Models,
        languages: Sequence[str],
        voice_language: str | None,
        store: TakeStore,
        progress: Progress,
        can_wait: bool,
    ) -> None:
        def auditor(model: Model, language: str) -> AnyJudgeQueue:
            if isinstance(model.spec, RecogniserSpec):
                return TranscriptionQueue(model, language, store, progress, can_wait)
            return (EmbeddingQueue if isinstance(model.spec, SpeakerJudgeSpec) else QualityQueue)(
                model, store
            )

        recognisers = list(models.recognisers.values())
        self.speakers = {label: EmbeddingQueue(model, store) for label, model in models.speakers.items()}
        self.embeddings = next(iter(self.speakers.values()))
        """The first speaker judge's, which embeds each take where it is made, and orders the slices."""
        self.panel = self.speakers if len(self.speakers) > 1 else {}
        """Those that get figures of their own. A lone judge's are the line's."""
        self.qualities = QualityQueue(models.quality, store) if models.quality else None
        self.transcripts = {
            language: [TranscriptionQueue(each, language, store, progress, can_wait) for each in recognisers]
            for language in languages
        }
        """By language, one for each recogniser."""
        # No take can be made from a slice until its transcript is known, so these never wait to fill a batch.
        self.slice_transcripts = TranscriptionQueue(
            recognisers[0], voice_language, store, progress, can_wait=False
        )
        self.auditors = {
            language: {label: auditor(model, language) for label, model in models.auditors.items()}
            for language in languages
        }

    @property
    def queues(self) -> list[JudgeQueue[Any]]:
        return [
            *self.speakers.values(),
            *filter(None, [self.qualities]),
            *chain(*self.transcripts.values()),
            self.slice_transcripts,
            *(queue for each in self.auditors.values() for queue in each.values()),
        ]
