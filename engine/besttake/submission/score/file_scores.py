"""One file's figures, in the rows that a run would give it."""

import struct
from asyncio import gather, to_thread
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from besttake.audio.sound import Audio
from besttake.job import Job
from besttake.judges.protocol import Embedding
from besttake.keys import content_key, samples_key
from besttake.metrics.prosody import Profile, prosody_profile, prosody_similarity
from besttake.metrics.score import ScoreWeights, score
from besttake.results.lines import FlaggedLine, LineRows
from besttake.results.rows import JudgeRow, LineRow, TakeRow, transcript_rows
from besttake.run.similarity import SpeakerPanel, cosine_to
from besttake.run.verdicts import EmbeddingQueue, Judges
from besttake.search.candidates import judge_intelligibility
from besttake.store.takes import TakeStore
from besttake.submission.files import Finding
from besttake.submission.score.plan import LanguageTask
from besttake.takes import format_flags
from besttake.text.lines import Line
from besttake.voices.crops import draw_crops, excerpt
from besttake.voices.recordings import Voice

_PROSODY_JUDGE, _PROSODY = "prosody 1", struct.Struct("<d")


@dataclass(frozen=True)
class _Verdicts:
    transcripts: Sequence[str]
    similarity: float | None = None
    heldout: float | None = None
    quality: float | None = None
    prosody: float | None = None
    by_speaker_judge: Sequence[tuple[str, float]] = ()


class VoiceScorer:
    """Scores the files of one voice."""

    def __init__(
        self, voice: Voice, task: LanguageTask, job: Job, verdicts: Judges, store: TakeStore
    ) -> None:
        self._voice, self._task, self._job, self._verdicts, self._store = voice, task, job, verdicts, store
        self._crops = draw_crops(voice, job.seed)
        self._panel = SpeakerPanel(list(verdicts.speakers.values()), self._crops.selection)

    async def score(self, name: str, line: Line, audio: Audio | Finding) -> LineRows:
        """A missing, unreadable or silent file has an empty transcript, so omitting one never pays."""
        language, voice, recipe = self._task.language, self._voice.name, self._task.recipe
        recognisers, is_read = self._task.specs.recognisers, isinstance(audio, Audio)
        found = await self._judge(audio) if isinstance(audio, Audio) else _Verdicts([""] * len(recognisers))
        intelligibility = judge_intelligibility(
            line.text,
            line.lexicon.respell(line.text),
            found.transcripts,
            language,
            line.lexicon,
            self._job.max_cer,
        )
        vote = intelligibility.vote
        counts = (
            [recipe.count(line.text, each, language) for each in vote.middle] if recipe else [vote.errors]
        )
        cer, wer = fmean(each.cer for each in counts), fmean(each.wer for each in counts)
        flags = format_flags(intelligibility.flags) if isinstance(audio, Audio) else audio.kind
        # It is the papers' score, which has no quality.
        total = score(found.similarity or 0.0, cer, None, ScoreWeights(self._job.weight))
        place = language, voice, line.number
        take = TakeRow(*place, 1, None, None, None, found.similarity, cer, total, 1, flags, 1, found.quality)
        row = LineRow(
            *place,
            file=name,
            text=line.text,
            heard=vote.transcript,
            cer=cer,
            wer=wer,
            similarity=found.similarity,
            similarity_heldout=found.heldout,
            score=total,
            first_score=None,
            engine=None,
            slice_start_s=None,
            takes=1,
            seconds=audio.seconds if isinstance(audio, Audio) else 0.0,
            flags=flags,
            first_similarity=None,
            first_similarity_heldout=None,
            first_cer=None,
            quality=found.quality,
            prosody=found.prosody,
        )
        by_recogniser = dict(zip(recognisers, found.transcripts, strict=True))
        transcribed = list(transcript_rows(take, line.text, by_recogniser, line.lexicon))
        if recipe:
            counts = [recipe.count(line.text, each.heard, language) for each in transcribed]
            transcribed = [replace(t, cer=c.cer, wer=c.wer) for t, c in zip(transcribed, counts, strict=True)]
        return LineRows(
            language,
            voice,
            [take],
            transcribed,
            FlaggedLine(*place, flags, is_read) if flags else None,
            row,
            None if recipe else vote.errors,
            judges=[
                JudgeRow(*place, n, "score", "similarity", None, v, 1) for n, v in found.by_speaker_judge
            ],
        )

    async def _judge(self, audio: Audio) -> _Verdicts:
        verdicts, crops, key = self._verdicts, self._crops, samples_key(audio.samples, audio.rate)

        async def embed(judge: EmbeddingQueue) -> Embedding:
            return await judge.get_for(key, audio)

        async def quality() -> float | None:
            return await verdicts.qualities.get_for(key, audio) if verdicts.qualities else None

        transcripts, _, mos, prosody = await gather(
            gather(*(queue.get_for(key, audio) for queue in verdicts.transcripts[self._task.language])),
            gather(*map(embed, verdicts.speakers.values())),
            quality(),
            self._prosody(key, audio),
        )
        return _Verdicts(
            transcripts,
            await self._panel.to_crops(embed, crops.selection),
            await self._panel.to_crops(embed, crops.heldout) if crops.heldout else None,
            mos,
            prosody,
            [
                (name, await cosine_to(crops.selection, embed, judge))
                for name, judge in verdicts.panel.items()
            ],
        )

    async def _prosody(self, audio_key: str, audio: Audio) -> float:
        key = content_key(self._voice.key, audio_key)
        if stored := self._store.verdict(_PROSODY_JUDGE, key):
            return float(_PROSODY.unpack(stored)[0])
        similarity = prosody_similarity(await to_thread(prosody_profile, audio), self._profile)
        self._store.add_verdicts(_PROSODY_JUDGE, {key: _PROSODY.pack(similarity)})
        return similarity

    @cached_property
    def _profile(self) -> Profile:
        return prosody_profile(excerpt(self._voice))
