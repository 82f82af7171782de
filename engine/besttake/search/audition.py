"""Learn which of a voice's slices clone well, from fewer and better of them on each sentence in turn."""

from collections.abc import Sequence
from math import ceil

from besttake.search.asks import Clip, Compare, Search, Speak
from besttake.search.forecast import Forecast
from besttake.search.sentences import SENTENCES
from besttake.takes import Order, Take

Round = tuple[str, int]
"""A sentence, and how many slices say it."""

_SHARES = (1, 2 / 3, 1 / 2, 1 / 3)


def audition_rounds(language: str, slices: int) -> list[Round]:
    """`slices` say the first sentence. A round of one slice would show nothing, and is left out."""
    rounds = zip(SENTENCES.get(language, ()), (ceil(share * slices) for share in _SHARES), strict=False)
    return [(sentence, count) for sentence, count in rounds if count > 1]


def audition(forecast: Forecast, rounds: Sequence[Round]) -> Search[Forecast]:
    for sentence, count in rounds:
        keys = forecast.pick(count, tried={})
        takes: list[Take] = yield Speak([Order(sentence, key) for key in keys])
        sound = [take for take in takes if not take.is_broken]
        similarities = yield Compare([Clip((take,)) for take in sound])
        found = {take.order.slice_key: value for take, value in zip(sound, similarities, strict=True)}
        forecast = forecast.after({key: found.get(key) for key in keys})
    return forecast
