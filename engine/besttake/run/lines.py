"""One voice's work in one language: its audition, and then each line's search."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from besttake.plan.plan import LanguagePart
from besttake.plan.prepared_lines import prepare_line
from besttake.results.lines import FinishedLine, VoiceReview
from besttake.run.context import Run
from besttake.run.events import Noted
from besttake.run.outcome import Outcome
from besttake.run.progress import Step
from besttake.run.queues import Queues
from besttake.run.takes import TakeChangedError, VoiceTakes
from besttake.search.audition import OriginRanking, audition, choose_narrator, choose_variant
from besttake.search.candidates import Candidate, Candidates
from besttake.search.consistency import Consistency, usual_pace
from besttake.search.line import search_exhaustively, search_line, search_steadily
from besttake.search.prior import SliceFeatures, prior_scores
from besttake.search.queries import Clip, Search
from besttake.store.overrides import Override, line_key
from besttake.takes import Origin, Take
from besttake.text.chunks import Chunk
from besttake.text.lines import Line
from besttake.voices.recordings import Voice


@dataclass(frozen=True)
class AuditionResult:
    """What is known of a voice before it speaks a line."""

    origins: Sequence[Origin]
    """The narrator first, if there is one. Otherwise by their prior, for an exhaustive search."""
    auditioned: OriginRanking
    consistency: Consistency


class VoiceRunner:
    """Runs one voice's audition and lines in one language.

    If a take has to be made again and comes out differently, its search is replayed with the new one.
    """

    def __init__(self, run: Run, part: LanguagePart, voice: Voice, queues: Queues) -> None:
        self.part, self.voice, self.lines = part, voice, run.plan.lines(part, voice)
        self._run, self._plan = run, run.plan
        self._weights = run.plan.score_weights(part)
        self._takes = VoiceTakes(run, part, voice, queues)

    async def audition(self) -> AuditionResult:
        features = await self._takes.slice_features(every=self._plan.job.exhaustive)
        step = Step(self._run.progress, sum(count for _, count in self._plan.rounds(self.part, self.voice)))
        while True:
            with suppress(TakeChangedError):
                result = await self._hold_audition(features, step)
                step.finish()
                return result

    async def run_line(self, line: Line, result: AuditionResult, step: Step | None = None) -> FinishedLine:
        job, run = self._plan.job, self._run
        prepared = prepare_line(self.part, run.models[self.part.language], line, job.pauses)
        override = run.store.overrides.get(
            line_key(self.part.language, self.voice.key, line.text), Override()
        )
        spoken = [take.order.spoken for take in override.pin]
        if spoken and spoken != [chunk.spoken for chunk in prepared.chunks]:
            # A person has approved the pinned words, so no later lexicon or rule for spoken forms applies.
            chunks = tuple(map(partial(Chunk, ends_sentence=True), override.chunks or spoken, spoken))
            pauses_s = override.pauses_s or (job.pauses.sentence_s,) * (len(spoken) - 1)
            prepared = replace(prepared, chunks=chunks, pauses_s=pauses_s)
            run.progress.warn(
                f"{line.place}: it keeps the words of its pinned take. retake --unpin frees it."
            )
        while True:
            with suppress(TakeChangedError):
                candidates = Candidates(prepared, self._weights, job.max_cer, result.consistency)
                winner, takes = await self._takes.run_search(self._search(candidates, result, override), step)
                if override.rival not in candidates.made and await self._enter(override.rival, candidates):
                    winner, _ = await self._takes.run_search(candidates.choose())
                is_pinned = await self._enter(override.pin, candidates)
                if override.pin and not is_pinned:
                    run.progress.warn(f"{line.place}: its pinned take is lost, so the best one is kept.")
                outcome = Outcome(line, candidates, override.pin if is_pinned else winner, self._takes)
                finished = await outcome.finish(is_pinned, override.candidates > 0)
                kept = [*(outcome.winner or ()), *finished.kept]
                run.store.takes.record_kept([*takes, *kept], kept)
                return finished

    async def _enter(self, takes: Candidate, candidates: Candidates) -> bool:
        """Judge an earlier candidate beside the search's, if it has the line's words and can be had."""
        words = [chunk.spoken for chunk in candidates.prepared.chunks]
        if not takes or [take.order.spoken for take in takes] != words:
            return False
        if is_there := all([await self._takes.is_available(take) for take in takes]):
            await self._takes.run_search(candidates.evaluate(takes))
        return is_there

    async def _hold_audition(self, features: Sequence[SliceFeatures], step: Step) -> AuditionResult:
        job, part, run_search = self._plan.job, self.part, self._takes.run_search
        # An exhaustive search has no use for this order, whose cost grows with the square of the slices.
        prior = OriginRanking.from_prior(
            features[:1] if job.exhaustive else features, list(part.specs.engines)
        )
        tried = await self._choose_variants(prior.origins[0].slice_key, step)
        rounds = self._plan.audition(part, self.voice)
        auditioned, takes = await run_search(audition(prior, rounds, part.language, self._weights), step)
        priors = prior_scores(features)
        origins = [Origin(engine, key) for key in priors for engine in part.specs.engines]
        consistency = Consistency(usual_pace(takes, job.speed))
        if job.steady and not job.exhaustive:
            origins = list(auditioned.origins)
        if sentences := [sentence for sentence, _ in self._plan.narrator_rounds(part, self.voice)]:
            (origins, consistency), more = await run_search(
                choose_narrator(origins, sentences, part.language, self._weights), step
            )
            takes = list(dict.fromkeys(takes + more))
        usable = [take for take in takes if not take.is_broken]
        review = replace(await self._review(priors, usable), other_takes=len({*tried, *takes} - {*usable}))
        self._run.store.takes.record_kept([*tried, *takes])
        self._run.store.lines.save_audition(part.language, self.voice.key, review)
        return AuditionResult(origins, auditioned, consistency)

    async def _choose_variants(self, slice_key: str, step: Step) -> list[Take]:
        part, sentences, tried = self.part, self._plan.variant_sentences(self.part), []
        specs = part.specs.engines.values()
        # Detecting the voice's language costs a transcript.
        matters = any(spec.cross_lingual_variants != spec.variants for spec in specs)
        voice_language = await self._takes.slice_language(slice_key) if matters else part.language
        for label, variants in part.variants(voice_language).items():
            chosen = next(iter(variants), "")
            if sentences and len(variants) > 1:
                self._takes.variants[label] = ""  # Or the variant with no name would stand for another.
                origin = Origin(label, slice_key)
                search = choose_variant(origin, variants, sentences, part.language, self._weights)
                chosen, takes = await self._takes.run_search(search, step)
                tried += takes
                if chosen != variants[0]:
                    note = f"{label} scores best with its variant {chosen!r}."
                    self._run.progress.emit(Noted(f"{part.language} {self.voice.name}: {note}"))
            self._takes.variants[label] = chosen
        return tried

    async def _review(self, priors: Mapping[str, float], takes: Sequence[Take]) -> VoiceReview:
        slices = self._takes.slices
        similarities = await self._takes.similarities([Clip((take,)) for take in takes])
        by_sentence: dict[str, list[tuple[float, float]]] = {}
        for take, similarity in zip(takes, similarities, strict=True):
            start_s = slices[take.order.origin.slice_key].start_s
            by_sentence.setdefault(take.order.spoken, []).append((start_s, similarity))
        return VoiceReview(
            seconds=self.voice.recording.seconds,
            promises=tuple(sorted((slices[key].start_s, value) for key, value in priors.items())),
            audition=tuple(map(tuple, by_sentence.values())),
        )

    def _search(
        self, candidates: Candidates, result: AuditionResult, override: Override
    ) -> Search[Candidate | None]:
        job, engines = self._plan.job, candidates.prepared.engines
        origins = [origin for origin in result.origins if origin.engine in engines]
        if job.exhaustive:
            return search_exhaustively(candidates, origins, job.extra_takes, override.candidates)
        if job.steady:
            ranking = OriginRanking(origins, result.auditioned.outliers)
            return search_steadily(candidates, ranking, job.takes, job.extra_takes, override.candidates)
        takes = max(job.takes, override.candidates)
        ranking, reports_gain = result.auditioned.among(engines), self._run.policy.reports_gain
        return search_line(candidates, ranking, takes, job.extra_takes, reports_gain)
