"""A reading: every right way to say a stretch of text, starting with the one that is voiced."""

import math
from itertools import chain, product

Reading = tuple[str, ...]

# Ways multiply with each number in a phrase; past this many, the rarest are left out.
_MAX_WAYS = 256


def either(*readings: Reading) -> Reading:
    return tuple(dict.fromkeys(chain.from_iterable(readings)))


def ways(entry: str, plural: bool = False) -> Reading:
    """The ways in a table's entry. The other grammatical number comes last, as in `a five-dollar bill`."""
    pairs = [way.split("/") for way in entry.split("|")]
    singulars, plurals = tuple(pair[0] for pair in pairs), tuple(pair[-1] for pair in pairs)
    return either(plurals, singulars) if plural else either(singulars, plurals)


def fill(entry: str, *parts: Reading, plural: bool = False) -> Reading:
    """A table's phrase with each way of each part put in its place."""
    templates = ways(entry, plural)
    filled = []
    for template in templates:
        used = [part if f"{{{index}}}" in template else part[:1] for index, part in enumerate(parts)]
        while math.prod(map(len, used)) > max(_MAX_WAYS // len(templates), 1):
            longest = max(range(len(used)), key=lambda index: len(used[index]))
            used[longest] = used[longest][:-1]
        filled += [template.format(*choice) for choice in product(*used)]
    return tuple(dict.fromkeys(filled))


def in_turn(space: str, *parts: Reading) -> Reading:
    """The parts one after another."""
    if len(parts) > 8:
        return (space.join(part[0] for part in parts),)
    return fill(space.join(f"{{{index}}}" for index in range(len(parts))), *parts)
