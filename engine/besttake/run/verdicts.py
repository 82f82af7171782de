"""Embeddings and transcripts: from the store if it has them, and from the workers if not.

They are stored raw, so a new weight or new crops need no model.
"""

import math
from abc import abstractmethod
from asyncio import gather
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from besttake.audio.sound import Audio
from besttake.errors import BesttakeError
from besttake.judges.protocol import Embedding, JudgeSpec
from besttake.keys import content_key
from besttake.models.budget import Budget
from besttake.models.weights import Model
from besttake.plan.downloads import Models
from besttake.run.progress import Progress
from besttake.store.takes import TakeStore
from besttake.voices.recordings import Window
from besttake.workers.messages import Batch, Stage, StoredClip
from besttake.workers.queue import RequestQueue

Subject = Audio | StoredClip | Window
"""What a judge is to hear. A window's samples are not read until then."""
FindSubject = Callable[[], Awaitable[Subject]]
"""Called only if the store lacks the verdict, since the audio may have to be made again."""
_UNIT_TOLERANCE = 0.01
"""Enough for an embedding that was scaled in half precision."""
_SAMPLE = 64


class JudgeQueue(RequestQueue[Subject, bytes]):
    def __init__(
        self, model: Model, work_left: Callable[[], Budget], judge_key: str, store: TakeStore
    ) -> None:
        super().__init__(model, work_left)
        self._judge_key, self._store = judge_key, store
        self._unusual: dict[str, bytes] = {}
        """This run's verdicts that would pass for damaged. Asking for them again would never end."""

    @abstractmethod
    def is_sound(self, verdict: bytes) -> bool:
        """Whether the judge could have given it."""

    def stored(self, key: str) -> bytes | None:
        return (
            self._unusual[key]
            if key in self._unusual
            else self._store.parsed_verdict(self._judge_key, key, self._checked)
        )

    async def verdict(self, key: str, find: FindSubject) -> bytes:
        while (verdict := self.stored(key)) is None:
            await self.put(key, await find())
        return verdict

    def batch_size(self, device: str) -> int:
        return cast(JudgeSpec[Any], self.model.spec).batch_size(device)

    def batch(self, items: Mapping[str, Subject]) -> Batch:
        return super().batch(
            {id_: each.audio if isinstance(each, Window) else each for id_, each in items.items()}
        )

    def keep(self, results: Mapping[str, bytes]) -> None:
        self._store.add_verdicts(self._judge_key, results)
        self._unusual |= {key: each for key, each in results.items() if not self.is_sound(each)}

    def give_up(self, cause: str) -> bytes:
        raise BesttakeError(
            f"{self.model.spec.name} keeps failing ({cause}), and a take cannot pass unjudged. "
            "Finished takes are kept: fix the cause and repeat the command."
        )

    def _checked(self, verdict: bytes) -> bytes:
        if not self.is_sound(verdict):
            raise ValueError("the judge gives no such verdict")
        return verdict


class EmbeddingQueue(JudgeQueue):
    stage = Stage.EMBED

    def __init__(
        self, model: Model, work_left: Callable[[], Budget], judge_key: str, store: TakeStore
    ) -> None:
        super().__init__(model, work_left, judge_key, store)
        # Only a loaded judge knows its embeddings' size. Until it gives one, the majority decides.
        sample = store.sample_verdicts(judge_key, _SAMPLE)
        sizes = Counter(len(each) for each in sample if _is_unit_vector(each))
        self._size = next((size for size, count in sizes.items() if 2 * count > len(sample)), None)

    def is_sound(self, verdict: bytes) -> bool:
        return len(verdict) == self._size and _is_unit_vector(verdict)

    def keep(self, results: Mapping[str, bytes]) -> None:
        for size in set(map(len, results.values())):
            if self._size not in (None, size):
                self._store.forget_verdicts(self._judge_key)
                raise BesttakeError(
                    f"The stored verdicts of {self.model.spec.name} were damaged (of the wrong size), "
                    "and have been dropped. Repeat the command to judge the takes again."
                )
            self._size = size
        super().keep(results)


def _is_unit_vector(data: bytes) -> bool:
    return len(data) % 4 == 0 and abs(math.hypot(*np.frombuffer(data, "<f4").tolist()) - 1) < _UNIT_TOLERANCE


class TranscriptionQueue(JudgeQueue):
    stage = Stage.TRANSCRIBE

    def __init__(
        self,
        model: Model,
        work_left: Callable[[], Budget],
        language: str | None,
        store: TakeStore,
        progress: Progress,
    ) -> None:
        super().__init__(model, work_left, content_key(model.key, language), store)
        self._language, self._progress = language, progress

    def is_sound(self, verdict: bytes) -> bool:
        return b"\0" not in verdict and verdict.decode(errors="ignore").encode() == verdict

    def batch(self, items: Mapping[str, Subject]) -> Batch:
        return replace(super().batch(items), language=self._language)

    def keep(self, results: Mapping[str, bytes]) -> None:
        super().keep(results)
        self._progress.transcripts_made += len(results)


class VerdictCache:
    """For languages that have the same judges."""

    def __init__(
        self,
        models: Models,
        languages: Sequence[str],
        voice_language: str | None,
        store: TakeStore,
        progress: Progress,
        work_left: Callable[[], Budget],
    ) -> None:
        def transcription(model: Model, language: str | None, can_wait: bool) -> TranscriptionQueue:
            queue = TranscriptionQueue(model, work_left, language, store, progress)
            queue.can_wait = can_wait
            return queue

        recognisers = list(models.recognisers.values())
        self.embeddings = EmbeddingQueue(models.speaker, work_left, models.speaker.key, store)
        # No take can be made from a slice until its transcript is known.
        self.slice_transcripts = transcription(recognisers[0], voice_language, can_wait=False)
        self._transcripts = {
            language: [transcription(model, language, can_wait=True) for model in recognisers]
            for language in languages
        }
        self._windows: dict[Window, Embedding] = {}

    @property
    def queues(self) -> list[JudgeQueue]:
        takes = (queue for queues in self._transcripts.values() for queue in queues)
        return [self.embeddings, *takes, self.slice_transcripts]

    async def embedding(self, key: str, find: FindSubject) -> Embedding:
        return np.frombuffer(await self.embeddings.verdict(key, find), "<f4")

    async def embed_windows(self, windows: Sequence[Window]) -> list[Embedding]:
        if new := [window for window in windows if window not in self._windows]:
            found = await gather(*(self.embedding(window.key, at_hand(window)) for window in new))
            self._windows.update(zip(new, found, strict=True))
        return [self._windows[window] for window in windows]

    async def transcripts(self, language: str, key: str, find: FindSubject) -> list[str]:
        verdicts = await gather(*(queue.verdict(key, find) for queue in self._transcripts[language]))
        return [each.decode() for each in verdicts]

    async def slice_transcript(self, window: Window) -> str:
        return (await self.slice_transcripts.verdict(window.key, at_hand(window))).decode()


def at_hand(subject: Subject) -> FindSubject:
    async def find() -> Subject:
        return subject

    return find
