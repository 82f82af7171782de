"""Turn a finished contest into what is kept of it, and its rows."""

from dataclasses import dataclass

from besttake.audio.edit import joined_seconds
from besttake.keys import seed_from
from besttake.metrics.score import score
from besttake.results.lines import FinishedLine, FlaggedLine
from besttake.results.reviews import CandidateReview, LineReview
from besttake.results.rows import LineRow, TakeRow, TranscriptRow, transcript_rows
from besttake.run.takes import TakeCache
from besttake.search.asks import Clip
from besttake.search.line import readings_made
from besttake.search.selection import Contest, Reading
from besttake.takes import BROKEN, Flag, Take, format_flags
from besttake.text.lines import Line


@dataclass(frozen=True)
class Outcome:
    line: Line
    key: str
    contest: Contest
    winner: Reading | None
    is_pinned: bool
    is_retaken: bool
    cache: TakeCache

    async def settle(self, file: str | None, watermark: bool) -> FinishedLine:
        language, voice, script = self.cache.part.language, self.cache.voice.name, self.contest.script
        takes, transcripts = self._take_rows()
        if self.winner is None:
            flags = self._flags(self.contest, None)
            flagged = FlaggedLine(language, voice, self.line.number, flags, written=False)
            review = self._review(None, flags, None)
            return FinishedLine(language, voice, takes, transcripts, flagged, review=review, file=file)

        # The line's figures describe the audio that is written, so a marked reading is judged afresh.
        final, kept = self.contest, self.winner
        if watermark:
            final, kept = Contest(script, final.weight, final.max_cer), await self.cache.watermarked(kept)
            await self.cache.run_search(final.admit(kept))
        # Any audio that is lost has to be made again now, while there are workers.
        await self.cache.stored(script.clip(kept))
        row = await self._row(final, kept, file, len(takes))
        first = self._first()
        return FinishedLine(
            language,
            voice,
            takes,
            transcripts,
            FlaggedLine(language, voice, self.line.number, row.flags, written=True) if row.flags else None,
            row,
            final.hearings[kept].errors,
            self.contest.hearings[first].errors if first else None,
            review=self._review(
                file, row.flags, self._reading_review(final, kept, self._number(self.winner))
            ),
            file=file,
            embedding=await self.cache.embedding(script.clip(kept)),
        )

    async def _row(self, final: Contest, kept: Reading, file: str | None, takes: int) -> LineRow:
        contest, cache, clip = self.contest, self.cache, self.contest.script.clip
        hearing, first = final.hearings[kept], self._first()
        return LineRow(
            language=cache.part.language,
            voice=cache.voice.name,
            line=self.line.number,
            file=file or "",
            text=self.line.text,
            heard=hearing.transcript,
            cer=hearing.errors.cer,
            wer=hearing.errors.wer,
            similarity=final.similarity(kept),
            similarity_heldout=await cache.heldout_similarity(clip(kept)),
            score=final.score(kept),
            first_score=contest.score(first) if first else 0.0,
            engine=kept[0].order.origin.engine,
            slice_start_s=cache.slice_start_s(kept[0]),
            takes=takes,
            seconds=joined_seconds([take.seconds or 0 for take in kept], contest.script.pauses_s),
            flags=self._flags(final, kept),
            first_similarity=contest.similarity(first) if first else None,
            first_similarity_heldout=await cache.heldout_similarity(clip(first)) if first else None,
            first_cer=contest.hearings[first].errors.cer if first else None,
            pinned=int(self.is_pinned),
        )

    def _take_rows(self) -> tuple[list[TakeRow], list[TranscriptRow]]:
        contest, cache = self.contest, self.cache
        rows: list[TakeRow] = []
        transcripts: list[TranscriptRow] = []
        numbers: dict[tuple[int, Take], int] = {}
        for number, reading in enumerate(contest.readings, 1):
            for entry in enumerate(reading):
                numbers.setdefault(entry, number)
        for (index, take), number in numbers.items():
            similarity = contest.similarities.get(Clip((take,)))
            hearing = contest.take_hearings.get((index, take))
            cer = hearing.vote.errors.cer if hearing else None
            row = TakeRow(
                language=cache.part.language,
                voice=cache.voice.name,
                line=self.line.number,
                chunk=index + 1,
                engine=take.order.origin.engine,
                slice_start_s=cache.slice_start_s(take),
                seed=seed_from(take.key),
                similarity=similarity,
                cer=cer,
                score=None if similarity is None or cer is None else score(similarity, cer, contest.weight),
                kept=int(self.winner is not None and self.winner[index] == take),
                flags=format_flags(contest.flags(index, take)),
                reading=number,
            )
            rows.append(row)
            if hearing:
                heard = dict(zip(cache.part.specs.recognisers, hearing.transcripts, strict=True))
                transcripts += transcript_rows(
                    row, contest.script.chunks[index].text, heard, self.line.lexicon
                )
        return rows, transcripts

    def _review(self, file: str | None, flags: str, kept: CandidateReview | None) -> LineReview:
        contest = self.contest
        return LineReview(
            language=self.cache.part.language,
            voice=self.cache.voice.name,
            line=self.line.number,
            key=self.key,
            text=self.line.text,
            lexicon=self.line.lexicon,
            chunks=tuple(chunk.text for chunk in contest.script.chunks),
            pauses_s=contest.script.pauses_s,
            file=file,
            flags=flags,
            is_pinned=self.is_pinned,
            is_retaken=self.is_retaken,
            readings_made=readings_made(contest),
            kept=kept,
            readings=tuple(self._reading_review(contest, r, self._number(r)) for r in contest.standings()),
        )

    def _reading_review(self, contest: Contest, reading: Reading, number: int) -> CandidateReview:
        hearing = contest.hearings.get(reading)
        return CandidateReview(
            number=number,
            takes=reading,
            slice_start_s=self.cache.slice_start_s(reading[0]),
            similarity=contest.similarity(reading),
            flags=format_flags(_flags_of(contest, [reading])),
            heard=hearing.transcript if hearing else None,
            cer=hearing.errors.cer if hearing else None,
            score=contest.score(reading) if hearing else None,
        )

    def _number(self, reading: Reading) -> int:
        return self.contest.readings.index(reading) + 1

    def _first(self) -> Reading | None:
        first = self.contest.readings[0]
        return None if self.contest.faults(first) & BROKEN else first

    def _flags(self, contest: Contest, kept: Reading | None) -> str:
        """The kept takes' flags, unless a person has passed them. With none kept, all the takes' flags."""
        flags = set() if self.is_pinned else _flags_of(contest, [kept] if kept else contest.readings)
        if contest.script.skipped and not self.is_pinned:
            flags.add(Flag.CHARACTERS_SKIPPED)
        if kept is None:
            flags.add(Flag.NO_USABLE_TAKE if contest.readings else Flag.NOTHING_TO_SAY)
        return format_flags(flags)


def _flags_of(contest: Contest, readings: list[Reading]) -> set[Flag]:
    return {flag for reading in readings for entry in enumerate(reading) for flag in contest.flags(*entry)}
