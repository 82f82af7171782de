"""Rank a voice's slices and engines by successive halving: each sentence is said by the best of the last."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil
from statistics import fmean

from besttake.metrics.score import ScoreWeights, score
from besttake.metrics.vote import vote_by_phonemes
from besttake.search.consistency import Consistency, usual_pace
from besttake.search.prior import SliceFeatures, farthest_first, find_outliers
from besttake.search.queries import Clip, Compare, Rate, Search, Synthesise, Transcribe
from besttake.search.sentences import SENTENCES
from besttake.takes import Order, Origin, Take

Round = tuple[str, int]
"""A sentence, and how many takes are made of it."""

_SHARES = (4 / 3, 2 / 3, 1 / 3, 1 / 6)
"""Each round's takes, as a share of the audition's size. The first is wide, since none can join later."""
TRANSCRIBED_PER_ROUND = 2
"""Of each engine's takes, where there are several engines. One may sound like the voice and yet mumble."""
FINALISTS = 3
VARIANT_SENTENCES = 3
AMPLE_QUALITY = 4.0
"""A good real recording's. Sounding cleaner than that is no reason for a variant to give up the voice."""
VARIANT_MARGIN = 0.02
"""By which another variant has to beat the default's mean score: about twice the noise in so few takes."""
LEAST_SIMILARITY_SHARE = 0.05
"""Whatever the weights, since similarity is what tells one engine's slices apart."""


@dataclass(frozen=True)
class OriginRanking:
    origins: Sequence[Origin]
    """In the order in which a line is to try them."""
    outliers: Collection[str] = ()
    """The keys of slices that stay last, whatever their takes show."""
    compares_engines: bool = False
    """Whether every engine has auditioned. If not, each line has to compare them by its own takes."""

    @classmethod
    def from_prior(cls, slices: Sequence[SliceFeatures], engines: Sequence[str]) -> "OriginRanking":
        """Every engine gets a slice before any gets the next, so that they are compared on the same ones."""
        outliers = find_outliers(slices)
        keys = farthest_first(slices, outliers)
        return cls([Origin(engine, key) for key in keys for engine in engines], outliers)

    def among(self, engines: Collection[str]) -> "OriginRanking":
        return replace(self, origins=[origin for origin in self.origins if origin.engine in engines])


def audition_rounds(language: str, size: int, origins: int) -> list[Round]:
    """About 2.5 times `size` takes, or fewer if there are few origins. A round of one would show nothing."""
    if (size := min(size, origins)) <= 1:
        return []
    counts = (min(origins, ceil(share * size)) for share in _SHARES)
    rounds = zip(SENTENCES.get(language, ()), counts, strict=False)
    return [(sentence, count) for sentence, count in rounds if count > 1]


def audition(
    prior: OriginRanking, rounds: Sequence[Round], language: str, weights: ScoreWeights
) -> Search[OriginRanking]:
    """Each round reorders the origins that are still in. They have said the same sentences, so it is fair."""
    if not rounds:
        return prior
    origins, engines = list(prior.origins), {origin.engine for origin in prior.origins}
    similarities: dict[Origin, list[float]] = defaultdict(list)
    qualities: dict[Origin, list[float]] = defaultdict(list)
    error_rates: dict[str, list[float]] = defaultdict(list)
    broken: Counter[Origin] = Counter()

    def rank(origin: Origin) -> tuple[bool, int, float]:
        merit = _merit(similarities[origin], qualities[origin], error_rates[origin.engine], weights)
        return origin.slice_key in prior.outliers, broken[origin], -merit

    for sentence, count in rounds:
        takes: list[Take] = yield Synthesise([Order(sentence, origin) for origin in origins[:count]])
        broken.update(take.order.origin for take in takes if take.is_broken)
        usable = [take for take in takes if not take.is_broken]
        found = dict(zip(usable, (yield Compare([Clip((take,)) for take in usable])), strict=True))
        for take, similarity in found.items():
            similarities[take.order.origin].append(similarity)
        if weights.quality:
            for take, quality in zip(usable, (yield Rate(usable)), strict=True):
                qualities[take.order.origin].append(quality)
        if len(engines) > 1 and weights.intelligibility:
            best = _best_of_each_engine(found)
            for take, transcripts in zip(best, (yield Transcribe(best)), strict=True):
                rate = vote_by_phonemes(sentence, transcripts, language).rate
                error_rates[take.order.origin.engine].append(rate)
        origins[:count] = sorted(origins[:count], key=rank)

    # After the last round's origins come the best engine's others, tried or not, and then the next engine's.
    by_merit = [origin.engine for origin in origins]
    origins[count:] = sorted(origins[count:], key=lambda origin: by_merit.index(origin.engine))
    failed = {origin for origin in broken if not similarities[origin]}
    origins.sort(key=lambda origin: (origin.slice_key in prior.outliers, origin in failed))
    return OriginRanking(origins, prior.outliers, compares_engines=rounds[0][1] >= len(engines))


def choose_variant(
    origin: Origin, variants: Sequence[str], sentences: Sequence[str], language: str, weights: ScoreWeights
) -> Search[str]:
    """The variant whose takes have the best mean score. The first is the default, and has a head start.

    As in a line's search, takes count as perfectly intelligible until their variant leads and is transcribed.
    """
    takes: list[Take] = yield Synthesise(
        [Order(text, origin, variant=variant) for variant in variants for text in sentences]
    )
    usable = [take for take in takes if not take.is_broken]
    similarities = dict(zip(usable, (yield Compare([Clip((take,)) for take in usable])), strict=True))
    ratings = zip(usable, (yield Rate(usable)), strict=True) if weights.quality else ()
    qualities = {take: min(quality, AMPLE_QUALITY) for take, quality in ratings}
    by_variant = {variant: [take for take in usable if take.order.variant == variant] for variant in variants}
    error_rates: dict[Take, float] = {}

    def total(variant: str) -> float:
        scores = (
            score(similarities[take], error_rates.get(take, 0), qualities.get(take), weights)
            for take in by_variant[variant]
        )
        return sum(scores) / len(sentences) + VARIANT_MARGIN * (variant == variants[0])

    while untranscribed := [t for t in by_variant[max(variants, key=total)] if t not in error_rates]:
        for take, transcripts in zip(untranscribed, (yield Transcribe(untranscribed)), strict=True):
            error_rates[take] = vote_by_phonemes(take.order.spoken, transcripts, language).rate
    return max(variants, key=total)


def choose_narrator(
    origins: Sequence[Origin], sentences: Sequence[str], language: str, weights: ScoreWeights
) -> Search[tuple[list[Origin], Consistency]]:
    """The origins with the narrator first, and what its lines are to match.

    A whole book rides on this choice, so the first few origins are judged by their full score.
    """
    finalists = origins[:FINALISTS]
    takes: list[Take] = yield Synthesise([Order(text, origin) for origin in finalists for text in sentences])
    usable = [take for take in takes if not take.is_broken]
    similarities = dict(zip(usable, (yield Compare([Clip((take,)) for take in usable])), strict=True))
    qualities = dict(zip(usable, (yield Rate(usable)), strict=True)) if weights.quality else {}
    scores = {}
    for take, transcripts in zip(usable, (yield Transcribe(usable)), strict=True):
        error_rate = vote_by_phonemes(take.order.spoken, transcripts, language).rate
        scores[take] = score(similarities[take], error_rate, qualities.get(take), weights)
    narrator = max(
        finalists, key=lambda origin: fmean(scores.get(t, 0) for t in takes if t.order.origin == origin)
    )
    anchors = tuple(take for take in usable if take.order.origin == narrator)
    others = [origin for origin in origins if origin != narrator]
    return [narrator, *others], Consistency(
        usual_pace(anchors),
        anchors,
        tuple(similarities[take] for take in anchors),
        tuple(qualities[take] for take in anchors if weights.quality),
    )


def _best_of_each_engine(similarities: Mapping[Take, float]) -> list[Take]:
    by_engine = defaultdict(list)
    for take in sorted(similarities, key=lambda take: (-similarities[take], take.key)):
        by_engine[take.order.origin.engine].append(take)
    return [take for takes in by_engine.values() for take in takes[:TRANSCRIBED_PER_ROUND]]


def _merit(
    similarities: Sequence[float],
    qualities: Sequence[float],
    error_rates: Sequence[float],
    weights: ScoreWeights,
) -> float:
    """An origin's score, from its own takes' similarities and qualities, and its engine's error rates."""
    similarity = fmean(similarities or [0]) - _intelligibility_penalty(error_rates, weights.intelligibility)
    weights = replace(weights, intelligibility=min(weights.intelligibility, 1 - LEAST_SIMILARITY_SHARE))
    return score(similarity, 0, fmean(qualities) if qualities else None, weights)


def _intelligibility_penalty(error_rates: Sequence[float], weight: float) -> float:
    """In similarity, at the score's rate. The worst take is left out, as a line's search would drop it."""
    kept = sorted(error_rates)[:-1] or error_rates
    return min(1, fmean(kept)) * weight / max(1 - weight, LEAST_SIMILARITY_SHARE) if kept else 0.0
