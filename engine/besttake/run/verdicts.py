"""Ask the judges, unless the store already has their answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from besttake.audio.sound import Audio
from besttake.judges.protocol import Embedding, JudgeSpec, Recogniser, SpeakerJudge
from besttake.keys import content_key
from besttake.run.models import Models
from besttake.run.tally import Tally
from besttake.store.takes import TakeStore
from besttake.workers.worker import Worker

GPU_BATCH = 16

Subject = tuple[str, Callable[[], Audio]]
"""The key of some audio, and how to get the audio if a judge has to hear it."""


@dataclass(frozen=True)
class Verdicts:
    """Embeddings and transcripts are stored raw, so a new weight or new crops need no model."""

    speaker: JudgeSpec[SpeakerJudge]
    recogniser: JudgeSpec[Recogniser]
    models: Models
    store: TakeStore
    worker: Worker
    tally: Tally

    def embeddings(self, subjects: Sequence[Subject]) -> list[Embedding]:
        def embed(clips: Sequence[Audio]) -> list[bytes]:
            with self.tally.timing("compare"):
                return [vector.astype("<f4").tobytes() for vector in self.worker.embed(self.speaker, clips)]

        return [
            np.frombuffer(value, "<f4") for value in self._look_up(self.models.speaker.key, subjects, embed)
        ]

    def transcripts(self, subjects: Sequence[Subject], language: str | None) -> list[str]:
        def transcribe(clips: Sequence[Audio]) -> list[bytes]:
            self.tally.transcripts_made += len(clips)
            with self.tally.timing("hear"):
                return [text.encode() for text in self.worker.transcribe(self.recogniser, clips, language)]

        judge = content_key(self.models.recogniser.key, language)
        return [value.decode() for value in self._look_up(judge, subjects, transcribe)]

    def _look_up(
        self, judge: str, subjects: Sequence[Subject], ask: Callable[[Sequence[Audio]], list[bytes]]
    ) -> list[bytes]:
        audio_of = dict(subjects)
        known = self.store.verdicts(judge, audio_of)
        unknown = [key for key in audio_of if key not in known]
        # A CPU gains nothing from a batch, and would only need more memory.
        size = 1 if self.worker.device == "cpu" else GPU_BATCH
        for start in range(0, len(unknown), size):
            keys = unknown[start : start + size]
            fresh = dict(zip(keys, ask([audio_of[key]() for key in keys]), strict=True))
            self.store.add_verdicts(judge, fresh)
            known |= fresh
        return [known[key] for key, _ in subjects]
