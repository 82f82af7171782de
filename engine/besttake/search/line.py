"""The search for one line: a budget of readings from the best slices, and a few more if all are bad."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice

from besttake.search.asks import Search, Speak
from besttake.search.selection import Contest, Reading, Script
from besttake.takes import Order, Take

CHUNK_RETRIES = 2


def search_line(
    contest: Contest, slice_keys: Sequence[str], takes: int, extra_takes: int
) -> Search[Reading | None]:
    """Read the line `takes` times, going down the ranked `slice_keys`, and return the winner.

    With as many takes as slices, this is the exhaustive search.
    """
    if not contest.script.chunks:
        return None
    upcoming = _readings_in_turn(contest.script, slice_keys)
    yield from contest.enter((yield from _read(list(islice(upcoming, takes)))))
    # The first reading is heard whatever its chances, so that the gain over it can be reported.
    yield from contest.hear(contest.readings[0])
    winner = yield from contest.choose()
    for extra in range(extra_takes):
        if winner and not contest.faults(winner):
            break
        if winner and len(winner) > 1:
            orders = _bad_chunks_again(contest, winner, retry=(CHUNK_RETRIES + 1) * (extra + 1))
        else:
            orders = next(upcoming)
        yield from contest.enter((yield from _read([orders])))
        winner = yield from contest.choose()
    return winner


def _readings_in_turn(script: Script, slice_keys: Sequence[str]) -> Iterator[list[Order]]:
    """One order for any budget, so that a larger budget only adds to the takes of a smaller one."""
    for attempt in count():
        for key in slice_keys:
            yield [Order(chunk.spoken, key, attempt) for chunk in script.chunks]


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
