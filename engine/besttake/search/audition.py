"""Learn which slices and engines suit a voice, from fewer and better of them on each sentence in turn."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import ceil
from statistics import fmean

from besttake.metrics.vote import vote_by_phonemes
from besttake.search.asks import Clip, Compare, Hear, Search, Speak
from besttake.search.forecast import Forecast, breakage_cost
from besttake.search.sentences import SENTENCES
from besttake.takes import Order, Take

Round = tuple[str, int]
"""A sentence, and how many takes are made of it."""

_SHARES = (1, 2 / 3, 1 / 2, 1 / 3)
HEARD_PER_ROUND = 2
"""Of each engine's takes, where there are several engines. One may sound like the voice and yet mumble."""


def audition_rounds(language: str, takes: int) -> list[Round]:
    """The first sentence gets `takes`. A round of one would show nothing, and is left out."""
    rounds = zip(SENTENCES.get(language, ()), (ceil(share * takes) for share in _SHARES), strict=False)
    return [(sentence, count) for sentence, count in rounds if count > 1]


def audition(forecast: Forecast, rounds: Sequence[Round], language: str, weight: float) -> Search[Forecast]:
    is_pool = len({origin.engine for origin in forecast.origins}) > 1
    broken: dict[str, list[bool]] = defaultdict(list)
    cers: dict[str, list[float]] = defaultdict(list)
    for sentence, count in rounds:
        takes: list[Take] = yield Speak(
            [Order(sentence, origin) for origin in forecast.pick(count, tried={})]
        )
        sound = [take for take in takes if not take.is_broken]
        found = dict(zip(sound, (yield Compare([Clip((take,)) for take in sound])), strict=True))
        for take in takes:
            broken[take.order.origin.engine].append(take.is_broken)
        if is_pool and weight:
            best = _best_of_each_engine(found)
            for take, transcripts in zip(best, (yield Hear(best)), strict=True):
                cers[take.order.origin.engine].append(vote_by_phonemes(sentence, transcripts, language).rate)
        costs = {
            engine: breakage_cost(broken[engine]) + _words_cost(cers[engine], weight) for engine in broken
        }
        forecast = forecast.after({take.order.origin: found.get(take) for take in takes}, costs)
    return forecast


def _best_of_each_engine(similarities: Mapping[Take, float]) -> list[Take]:
    by_engine = defaultdict(list)
    for take in sorted(similarities, key=lambda take: (-similarities[take], take.key)):
        by_engine[take.order.origin.engine].append(take)
    return [take for takes in by_engine.values() for take in takes[:HEARD_PER_ROUND]]


def _words_cost(cers: Sequence[float], weight: float) -> float:
    """In similarity, at the score's rate. The worst take is left out, as a line's search would drop it."""
    kept = sorted(cers)[:-1] or cers
    return min(1, fmean(kept)) * weight / max(1 - weight, 0.05) if kept else 0.0
