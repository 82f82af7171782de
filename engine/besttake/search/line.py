"""The search for one line: a budget of readings from the likeliest origins, and a few more if all are bad."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import fmean

from besttake.search.asks import Clip, Search, Speak
from besttake.search.forecast import Forecast
from besttake.search.selection import Contest, Reading
from besttake.takes import Order, Origin, Take

ROUND = 4
"""Readings made at once. Each round's origins are picked in the light of the earlier rounds."""
CHUNK_RETRIES = 2


def search_line(contest: Contest, forecast: Forecast, takes: int, extra_takes: int) -> Search[Reading | None]:
    """Read the line `takes` times, and return the winner.

    The picks do not depend on the budget, so a larger one only adds to the takes of a smaller one. Nor do
    they depend on the words heard in this line.
    """
    return (yield from _search(contest, partial(_read_next, contest, forecast), takes, extra_takes))


def search_exhaustively(
    contest: Contest, origins: Sequence[Origin], extra_takes: int, takes: int = 0
) -> Search[Reading | None]:
    """Read the line once from every origin, and again until it has been read `takes` times."""
    if contest.script.chunks:
        yield from _enter(contest, [(origin, 0) for origin in origins])
    return (yield from _search(contest, partial(_read_next, contest, None), takes, extra_takes))


def search_steadily(
    contest: Contest, origins: Sequence[Origin], own_takes: int, takes: int, extra_takes: int
) -> Search[Reading | None]:
    """Read the line from the first origin alone, so that it sounds like its neighbours.

    Only past `own_takes` do the others get a turn: in a retake, or where every reading has been broken.
    """

    def turn(index: int) -> tuple[Origin, int]:
        if index < own_takes or len(origins) == 1:
            return origins[0], index
        attempt, other = divmod(index - own_takes, len(origins) - 1)
        return origins[1 + other], attempt

    def read(most: int) -> Search[None]:
        made = readings_made(contest)
        yield from _enter(contest, [turn(index) for index in range(made, made + min(most, ROUND))])

    winner = yield from _search(contest, read, takes, extra_takes)
    return winner or (yield from _search(contest, read, readings_made(contest) + extra_takes, 0))


def _search(
    contest: Contest, read: Callable[[int], Search[None]], takes: int, extra_takes: int
) -> Search[Reading | None]:
    """`read` makes some more readings, up to the number that it is given."""
    if not contest.script.chunks:
        return None
    while (left := takes - readings_made(contest)) > 0:
        yield from read(left)
    # The first reading is heard whatever its chances, so that the gain over it can be reported.
    yield from contest.hear(contest.readings[0], contest.leader() or contest.readings[0])
    winner = yield from contest.choose()
    for extra in range(extra_takes):
        if winner and not contest.faults(winner):
            break
        if winner and len(winner) > 1:
            orders = _bad_chunks_again(contest, winner, retry=(CHUNK_RETRIES + 1) * (extra + 1))
            yield from contest.enter((yield from _read([orders])))
        else:
            yield from read(1)
        winner = yield from contest.choose()
    return winner


def _read_next(contest: Contest, forecast: Forecast | None, most: int) -> Search[None]:
    """From origins not yet tried or, once there are none, from each again with a new seed, the best first."""
    tried, made = _likenesses(contest), readings_made(contest)
    if forecast and len(tried) < len(forecast.origins):
        before_round = dict(islice(tried.items(), made - made % ROUND))
        turns = [(origin, 0) for origin in forecast.pick(ROUND, before_round) if origin not in tried]
    else:
        ranked = sorted(tried, key=lambda origin: (-(tried[origin] or -1), origin))
        turns = [(origin, made // len(ranked)) for origin in ranked[made % len(ranked) :]]
    yield from _enter(contest, turns[:most])


def _likenesses(contest: Contest) -> dict[Origin, float | None]:
    """Of each origin's first reading. It is the mean over its takes, so that the pauses play no part."""
    found: dict[Origin, float | None] = {}
    for reading in contest.readings:
        sound = [contest.similarities[Clip((take,))] for take in reading if not take.is_broken]
        found.setdefault(reading[0].order.origin, fmean(sound) if sound else None)
    return found


def readings_made(contest: Contest) -> int:
    """Repairs aside."""
    return len({(reading[0].order.origin, reading[0].order.attempt) for reading in contest.readings})


def _enter(contest: Contest, turns: Sequence[tuple[Origin, int]]) -> Search[None]:
    """A reading for each origin and attempt."""
    wanted = [
        [Order(chunk.spoken, origin, attempt) for chunk in contest.script.chunks] for origin, attempt in turns
    ]
    yield from contest.enter((yield from _read(wanted)))


def _bad_chunks_again(contest: Contest, reading: Reading, retry: int) -> list[Order]:
    return [
        replace(take.order, retry=retry) if contest.take_faults(index, take) else take.order
        for index, take in enumerate(reading)
    ]


def _read(wanted: Sequence[Sequence[Order]]) -> Search[list[Reading]]:
    """A reading for each list of orders, followed by its repairs where a chunk came out broken."""
    readings: list[Reading] = []
    for _ in range(1 + CHUNK_RETRIES):
        takes: Iterator[Take] = iter((yield Speak([order for orders in wanted for order in orders])))
        made = [tuple(islice(takes, len(orders))) for orders in wanted]
        readings += made
        # Without this, a line of many chunks would hardly ever come out whole.
        wanted = [
            [replace(take.order, retry=take.order.retry + take.is_broken) for take in reading]
            for reading in made
            if 0 < sum(take.is_broken for take in reading) < len(reading)
        ]
    return readings
