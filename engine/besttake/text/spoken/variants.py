"""Variants: the acceptable ways to say a segment of text. The first is the one that the engine gets."""

import math
from itertools import chain, product

Variants = tuple[str, ...]

# Variants multiply with each number in a phrase; past this many, the rarest are left out.
_MAX_VARIANTS = 256


def union(*groups: Variants) -> Variants:
    return tuple(dict.fromkeys(chain.from_iterable(groups)))


def parse_variants(entry: str, plural: bool = False) -> Variants:
    """The variants in a table's entry, such as `a|b` or `dollar/dollars`.

    The other grammatical number comes last, since `a five-dollar bill` is right too.
    """
    pairs = [variant.split("/") for variant in entry.split("|")]
    singulars, plurals = tuple(pair[0] for pair in pairs), tuple(pair[-1] for pair in pairs)
    return union(plurals, singulars) if plural else union(singulars, plurals)


def fill(entry: str, *parts: Variants, plural: bool = False) -> Variants:
    """A table's phrase, such as `{0} over {1}`, with every combination of the parts' variants."""
    templates = parse_variants(entry, plural)
    filled = []
    for template in templates:
        used = [part if f"{{{index}}}" in template else part[:1] for index, part in enumerate(parts)]
        while math.prod(map(len, used)) > max(_MAX_VARIANTS // len(templates), 1):
            longest = max(range(len(used)), key=lambda index: len(used[index]))
            used[longest] = used[longest][:-1]
        filled += [template.format(*choice) for choice in product(*used)]
    return tuple(dict.fromkeys(filled))


def concatenate(space: str, *parts: Variants) -> Variants:
    """The parts joined by `space`, in every combination of their variants."""
    if len(parts) > 8:
        return (space.join(part[0] for part in parts),)
    return fill(space.join(f"{{{index}}}" for index in range(len(parts))), *parts)
