"""Turn the end of a line's search into its `FinishedLine`: the takes that are kept, and the tables' rows."""

from asyncio import gather
from dataclasses import dataclass, replace
from functools import partial

from besttake.audio.edit import joined_seconds
from besttake.keys import seed_from
from besttake.metrics.error_rates import count_errors
from besttake.metrics.score import score
from besttake.results.lines import FinishedLine, JudgedCandidate
from besttake.results.rows import JudgeRow, LineRow, TakeRow, TranscriptRow, transcript_rows
from besttake.run.similarity import cosine_to
from besttake.run.takes import VoiceTakes
from besttake.run.verdicts import AnyJudgeQueue, EmbeddingQueue, QualityQueue
from besttake.search.candidates import Candidate, Candidates
from besttake.search.queries import Clip
from besttake.store.overrides import line_key
from besttake.takes import BROKEN, Flag, Take, format_flags
from besttake.text.lines import Line


@dataclass(frozen=True)
class Outcome:
    """The candidates that a search has made, and the one that is to be kept."""

    line: Line
    candidates: Candidates
    winner: Candidate | None
    takes: VoiceTakes

    async def finish(self, is_pinned: bool, is_retaken: bool) -> FinishedLine:
        candidates, voice, prepared = self.candidates, self.takes, self.candidates.prepared
        line = FinishedLine(
            *self._place[:2],
            *self._take_rows(),
            flagged=None,
            number=self.line.number,
            key=line_key(prepared.language, voice.voice.key, self.line.text),
            text=self.line.text,
            lexicon=self.line.lexicon,
            chunks=tuple(chunk.text for chunk in prepared.chunks),
            pauses_s=prepared.pauses_s,
            is_pinned=is_pinned,
            is_retaken=is_retaken,
            candidates_made=candidates.budget_used,
            winner=None,
            candidates=tuple(self._judged(candidates, each, each) for each in candidates.ranked()),
        )
        flags = {Flag.CHARACTERS_SKIPPED} if prepared.skipped else set()
        if self.winner is None:
            flags.add(Flag.NO_USABLE_TAKE if candidates.made else Flag.NOTHING_TO_SAY)
            return line.with_flags(format_flags(flags | _flags_of(candidates, candidates.made)))

        # The line's figures describe the audio that is written, so a watermarked candidate is judged again.
        final, kept, first = candidates, self.winner, self._first()
        if voice.run.plan.watermark:
            final, kept = Candidates(prepared, final.weights, final.max_cer), await voice.watermarked(kept)
            await voice.run_search(final.evaluate(kept))
        # Any audio that is lost has to be made again now, while there are workers.
        await voice.stored(prepared.clip(kept))
        judges: list[tuple[str, AnyJudgeQueue, str]]
        judges = [(name, queue, "choose") for name, queue in voice.judges.panel.items()]
        judges += [(name, queue, "audit") for name, queue in voice.judges.auditors[line.language].items()]
        return replace(
            line,
            row=await self._row(final, kept, len(line.takes), is_pinned),
            errors=final.votes[kept].errors,
            first_errors=candidates.votes[first].errors if first else None,
            judges=await gather(*(self._judge_row(*each, self.winner) for each in judges)),
            winner=self._judged(final, kept, self.winner),
            embedding=(await voice.verdict(prepared.clip(kept), voice.judges.embeddings)).tobytes(),
        ).with_flags("" if is_pinned else format_flags(flags | _flags_of(final, [kept])))

    @property
    def _place(self) -> tuple[str, str, int]:
        return self.takes.part.language, self.takes.voice.name, self.line.number

    async def _row(self, final: Candidates, kept: Candidate, takes: int, is_pinned: bool) -> LineRow:
        candidates, vote, first = self.candidates, final.votes[kept], self._first()

        async def heldout(candidate: Candidate | None) -> float | None:
            is_wanted = candidate and self.takes.run.policy.reports_gain
            return (
                await self.takes.heldout_similarity(final.prepared.clip(candidate or ()))
                if is_wanted
                else None
            )

        return LineRow(
            *self._place,
            file="",
            text=self.line.text,
            heard=vote.transcript,
            cer=vote.errors.cer,
            wer=vote.errors.wer,
            similarity=final.similarity(kept),
            similarity_heldout=await heldout(kept),
            score=final.score(kept),
            first_score=candidates.score(first) if first else 0.0,
            engine=kept[0].order.origin.engine,
            slice_start_s=self.takes.slice_start_s(kept[0]),
            takes=takes,
            seconds=joined_seconds([take.seconds or 0 for take in kept], final.prepared.pauses_s),
            flags="",
            first_similarity=candidates.similarity(first) if first else None,
            first_similarity_heldout=await heldout(first),
            first_cer=candidates.votes[first].errors.cer if first else None,
            pinned=int(is_pinned),
            quality=final.quality(kept),
            first_quality=candidates.quality(first) if first else None,
        )

    def _take_rows(self) -> tuple[list[TakeRow], list[TranscriptRow]]:
        candidates, rows, transcripts = self.candidates, list[TakeRow](), list[TranscriptRow]()
        numbers: dict[tuple[int, Take], int] = {}
        for number, candidate in enumerate(candidates.made, 1):
            for entry in enumerate(candidate):
                numbers.setdefault(entry, number)
        for (index, take), number in numbers.items():
            similarity, quality = candidates.similarities.get(Clip((take,))), candidates.qualities.get(take)
            judged = candidates.intelligibility.get((index, take))
            cer = judged.vote.errors.cer if judged else None
            total = (
                None
                if similarity is None or cer is None
                else score(similarity, cer, quality, candidates.weights)
            )
            row = TakeRow(
                *(*self._place, index + 1, take.order.origin.engine, self.takes.slice_start_s(take)),
                *(seed_from(take.key), similarity, cer, total),
                kept=int(self.winner is not None and self.winner[index] == take),
                flags=format_flags(candidates.flags(index, take)),
                reading=number,
                quality=quality,
            )
            rows.append(row)
            if judged:
                heard = dict(zip(self.takes.part.specs.recognisers, judged.transcripts, strict=True))
                transcripts += transcript_rows(
                    row, candidates.prepared.chunks[index].text, heard, self.line.lexicon
                )
        return rows, transcripts

    def _judged(self, candidates: Candidates, candidate: Candidate, unmarked: Candidate) -> JudgedCandidate:
        vote = candidates.votes.get(candidate)
        return JudgedCandidate(
            number=self.candidates.made.index(unmarked) + 1,
            takes=candidate,
            slice_start_s=self.takes.slice_start_s(candidate[0]),
            similarity=candidates.similarity(candidate),
            flags=format_flags(_flags_of(candidates, [candidate])),
            heard=vote.transcript if vote else None,
            cer=vote.errors.cer if vote else None,
            score=candidates.score(candidate) if vote else None,
            quality=candidates.quality(candidate),
        )

    async def _judge_row(self, name: str, judge: AnyJudgeQueue, role: str, kept: Candidate) -> JudgeRow:
        """One judge's own figure for the first and the kept candidate."""
        measure, value, weight = await self._measure(judge, kept)
        before = (await self._measure(judge, first))[1] if (first := self._first()) else None
        return JudgeRow(*self._place, name, role, measure, before, value, weight)

    async def _measure(self, judge: AnyJudgeQueue, candidate: Candidate) -> tuple[str, float, int]:
        """The measure's name, its value, and the line's weight in a mean."""
        voice, prepared = self.takes, self.candidates.prepared
        if isinstance(judge, EmbeddingQueue):
            embed = partial(voice.verdict, prepared.clip(candidate))
            return (
                "similarity",
                await cosine_to(voice.crops.heldout or voice.crops.selection, embed, judge),
                1,
            )
        if isinstance(judge, QualityQueue):
            return "quality", await voice.verdict(prepared.clip(candidate), judge), 1
        transcripts = await gather(*(voice.verdict(Clip((take,)), judge) for take in candidate))
        errors = count_errors(prepared.text, " ".join(transcripts), prepared.language, prepared.lexicon)
        return "cer", errors.cer, errors.chars

    def _first(self) -> Candidate | None:
        first = self.candidates.made[0]
        is_judged = first in self.candidates.votes and not self.candidates.faults(first) & BROKEN
        return first if is_judged else None


def _flags_of(candidates: Candidates, among: list[Candidate]) -> set[Flag]:
    return {
        flag for candidate in among for entry in enumerate(candidate) for flag in candidates.flags(*entry)
    }
