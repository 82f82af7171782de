"""Choose the one origin that is to narrate, by its words as well as its likeness."""

from collections.abc import Sequence
from statistics import fmean

from besttake.metrics.score import score
from besttake.metrics.vote import vote_by_phonemes
from besttake.search.asks import Clip, Compare, Hear, Search, Speak
from besttake.search.forecast import Forecast
from besttake.search.manner import Manner, usual_pace
from besttake.takes import Order, Origin, Take

FINALISTS = 3


def hold_finals(
    forecast: Forecast, sentences: Sequence[str], language: str, weight: float
) -> Search[tuple[list[Origin], Manner]]:
    """Every origin, the narrator first, and the narrator's manner. A whole book rides on this choice."""
    ranked = forecast.ranked()
    if not sentences:
        return ranked, Manner()
    finalists = ranked[:FINALISTS]
    takes: list[Take] = yield Speak(
        [Order(sentence, origin) for origin in finalists for sentence in sentences]
    )
    sound = [take for take in takes if not take.is_broken]
    similarities, hearings = (yield Compare([Clip((take,)) for take in sound])), (yield Hear(sound))
    scores = {
        take: score(similarity, vote_by_phonemes(take.order.spoken, transcripts, language).rate, weight)
        for take, similarity, transcripts in zip(sound, similarities, hearings, strict=True)
    }
    winner = max(
        finalists, key=lambda origin: fmean(scores.get(t, 0) for t in takes if t.order.origin == origin)
    )
    anchors = tuple(take for take in sound if take.order.origin == winner)
    return [winner, *(origin for origin in ranked if origin != winner)], Manner(usual_pace(anchors), anchors)
