"""What an engine learns of a voice: from the store, from the user's cache, or else from a worker."""

from asyncio import gather
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

from platformdirs import user_cache_path

from besttake.atomic import replacing
from besttake.engines.protocol import LearningRequest, LearntVoice, Reference
from besttake.engines.spec import EngineSpec
from besttake.errors import first_line
from besttake.keys import content_key, digest
from besttake.models.weights import Model
from besttake.run.cache import VerdictCache
from besttake.run.context import Run
from besttake.run.verdicts import TranscriptionQueue
from besttake.text.languages.detection import rank_languages
from besttake.text.spoken import spoken_form
from besttake.voices.slices import Slice
from besttake.workers.protocol import Batch, Stage

LEARNING_S = 50
"""How much of a voice is learnt from."""


class LearningQueue(VerdictCache[LearningRequest, bytes]):
    stage = Stage.SYNTHESISE
    """So that its model is the same loaded engine that makes the takes."""

    def __init__(self, model: Model, run: Run, transcripts: TranscriptionQueue) -> None:
        super().__init__(model, run.store.takes, "learnt")
        self._language, self._warn, self._transcripts = (
            run.plan.voice_language,
            run.progress.warn,
            transcripts,
        )

    def key(self, slices: Sequence[Slice]) -> str:
        """No recogniser or text goes in, so that every language and job can share what is learnt."""
        spec, revisions = cast(EngineSpec, self.model.spec), [each.revision for each in self.model.weights]
        settings = spec.learning_settings, self._language
        return content_key(spec.name, revisions, settings, [each.key for each in slices])

    async def learn(self, key: str, slices: Sequence[Slice]) -> LearntVoice:
        async def request() -> LearningRequest:
            texts = await gather(*(self._transcripts.get_for(each.key, each) for each in slices))
            language = self._language or next(iter(rank_languages(" ".join(texts))), "en")
            pairs = zip(slices, texts, strict=True)
            clips = [Reference(each.key, each.audio, spoken_form(text, language)) for each, text in pairs]
            return LearningRequest(slices[0].voice.name, clips, language)

        return LearntVoice(key, await self.get(key, request))

    def decode(self, data: bytes) -> bytes:
        return data

    def stored(self, key: str) -> bytes | None:
        if super().stored(key) is None:
            with suppress(OSError):
                checksum, _, data = _cache_file(key).read_bytes().partition(b"\n")
                super().store({key: data} if checksum == digest(data).encode() else {})
        return super().stored(key)

    def batch(self, items: Mapping[str, LearningRequest]) -> Batch:
        return replace(super().batch(items), stage=Stage.LEARN)

    def store(self, results: Mapping[str, bytes]) -> None:
        super().store(results)
        for key, data in results.items():
            path = _cache_file(key)
            try:
                # Whoever can read the file can speak in the voice.
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with replacing(path) as scratch_file:
                    scratch_file.write_bytes(f"{digest(data)}\n".encode() + data)
            except OSError as error:
                self._warn(f"The voice could not be kept in {path.parent} ({first_line(error)}).")


def _cache_file(key: str) -> Path:
    return user_cache_path("besttake") / "voices" / key
