"""One voice's work in one language: its audition, and then each line's search."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from besttake.plan.plan import LanguagePart
from besttake.plan.scripts import line_script
from besttake.results.lines import FinishedLine
from besttake.results.reviews import VoiceReview
from besttake.run.context import Run
from besttake.run.outcome import Outcome
from besttake.run.progress import Step
from besttake.run.queues import Queues
from besttake.run.takes import TakeCache, TakeChangedError
from besttake.search.asks import Clip, Search
from besttake.search.audition import audition
from besttake.search.finals import hold_finals
from besttake.search.forecast import Forecast
from besttake.search.line import search_exhaustively, search_line, search_steadily
from besttake.search.manner import Manner, usual_pace
from besttake.search.promise import SliceFacts, first_forecast, promises
from besttake.search.selection import Contest, Reading, Script
from besttake.store.overrides import Override, line_key
from besttake.takes import Origin, Take
from besttake.text.chunks import Chunk
from besttake.text.lines import Line
from besttake.voices.recordings import Voice


@dataclass(frozen=True)
class Ranking:
    """What is known of a voice before it reads a line."""

    origins: Sequence[Origin]
    """The best first."""
    forecast: Forecast
    manner: Manner
    review: VoiceReview


class VoiceRunner:
    """A search that meets a changed take is simply replayed, since the store now has the new one."""

    def __init__(self, run: Run, part: LanguagePart, voice: Voice, queues: Queues) -> None:
        self.part, self.voice, self.lines = part, voice, run.plan.lines(part, voice)
        self._run, self._plan = run, run.plan
        self._takes = TakeCache(run, part, voice, queues)

    async def rank_slices(self) -> Ranking:
        facts = await self._takes.slice_facts(every=self._plan.job.exhaustive)
        rounds = [*self._plan.audition(self.part, self.voice), *self._plan.finals(self.part, self.voice)]
        step = Step(self._run.progress, sum(count for _, count in rounds))
        while True:
            with suppress(TakeChangedError):
                ranking = await self._audition(facts, step)
                step.finish()
                return ranking

    async def speak(self, line: Line, ranking: Ranking, step: Step | None = None) -> FinishedLine:
        job, run = self._plan.job, self._run
        script = line_script(self.part, run.models[self.part.language], line, job.pauses)
        key = line_key(self.part.language, self.voice.key, line.text)
        override = run.overrides.find(key)
        if override.pin:
            script = self._as_pinned(script, key, override.pin)
        while True:
            with suppress(TakeChangedError):
                contest = Contest(script, job.weight, job.max_cer, ranking.manner)
                winner, takes = await self._takes.run_search(self._search(contest, ranking, override), step)
                if pin := await self._pin(line, script, override):
                    await self._takes.run_search(contest.admit(pin), step)
                outcome = Outcome(
                    line, key, contest, pin or winner, bool(pin), override.candidates > 0, self._takes
                )
                spoken = await outcome.settle(self._plan.file(self.part, line, self.voice), job.watermark)
                kept = [*(outcome.winner or ()), *spoken.kept]
                run.store.record_kept([*takes, *kept], kept)
                return spoken

    async def would_ask_for(self, line: Line, takes: Sequence[Take]) -> bool:
        """Whether these are takes that the job's engines and slices would give for the line."""
        script = line_script(self.part, self._run.models[self.part.language], line, self._plan.job.pauses)
        return _spoken(takes) == [chunk.spoken for chunk in script.chunks] and all(
            [await self._takes.would_make(take) for take in takes]
        )

    def _as_pinned(self, script: Script, key: str, pin: Sequence[Take]) -> Script:
        """A person has passed the pinned words, so no later rule for chunks or spoken forms unseats them."""
        if _spoken(pin) == [chunk.spoken for chunk in script.chunks]:
            return script
        earlier = self._run.finished.pinned(key)
        if not earlier or earlier.lexicon != script.lexicon or len(earlier.chunks) != len(pin):
            return script
        chunks = tuple(map(partial(Chunk, ends_sentence=True), earlier.chunks, _spoken(pin)))
        return replace(script, chunks=chunks, pauses_s=earlier.pauses_s)

    async def _audition(self, facts: Sequence[SliceFacts], step: Step) -> Ranking:
        job, part, run_search = self._plan.job, self.part, self._takes.run_search
        # An exhaustive search has no use for a forecast, whose size grows with the square of the slices.
        prior = first_forecast(facts[:1] if job.exhaustive else facts, list(part.specs.engines))
        rounds = self._plan.audition(part, self.voice)
        forecast, takes = await run_search(audition(prior, rounds, part.language, job.weight), step)
        promise = promises(facts)
        origins = [Origin(engine, key) for key in promise for engine in part.specs.engines]
        manner = Manner(usual_pace(takes))
        if job.steady and not job.exhaustive:
            sentences = [sentence for sentence, _ in self._plan.finals(part, self.voice)]
            (origins, manner), more = await run_search(
                hold_finals(forecast, sentences, part.language, job.weight), step
            )
            takes = list(dict.fromkeys(takes + more))
        review = await self._review(promise, [take for take in takes if not take.is_broken])
        self._run.store.record_kept(takes)
        return Ranking(origins, forecast, manner, review)

    async def _review(self, promise: Mapping[str, float], takes: Sequence[Take]) -> VoiceReview:
        slices = self._takes.slices
        similarities = await self._takes.similarities([Clip((take,)) for take in takes])
        by_sentence: dict[str, list[tuple[float, float]]] = {}
        for take, similarity in zip(takes, similarities, strict=True):
            start_s = slices[take.order.origin.slice_key].start_s
            by_sentence.setdefault(take.order.spoken, []).append((start_s, similarity))
        return VoiceReview(
            language=self.part.language,
            voice=self.voice.name,
            seconds=self.voice.recording.seconds,
            promises=tuple(sorted((slices[key].start_s, value) for key, value in promise.items())),
            audition=tuple(map(tuple, by_sentence.values())),
        )

    def _search(self, contest: Contest, ranking: Ranking, override: Override) -> Search[Reading | None]:
        job, engines = self._plan.job, contest.script.engines
        origins = [origin for origin in ranking.origins if origin.engine in engines]
        takes = max(job.takes, override.candidates)
        if job.exhaustive:
            return search_exhaustively(contest, origins, job.extra_takes, override.candidates)
        if job.steady:
            return search_steadily(contest, origins, job.takes + job.extra_takes, takes, job.extra_takes)
        return search_line(contest, ranking.forecast.among(engines), takes, job.extra_takes)

    async def _pin(self, line: Line, script: Script, override: Override) -> Reading | None:
        if not override.pin:
            return None
        if _spoken(override.pin) != [chunk.spoken for chunk in script.chunks]:
            reason = "says other words than the line now does"
        elif not all([await self._takes.is_available(take) for take in override.pin]):
            reason = "is lost, and cannot be made again"
        else:
            return override.pin
        self._run.progress.warn(f"{line.place}: its pinned take {reason}, so the best one is kept.")
        return None


def _spoken(takes: Sequence[Take]) -> list[str]:
    return [take.order.spoken for take in takes]
