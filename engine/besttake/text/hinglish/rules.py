"""Weighted rewrite rules, and the lattice of Devanagari spellings that they give a word.

A rule is a line of a file in `rule_sets/`: a regular expression, then each `spelling:cost` for what it
matches, with the cost in nats. Every rule that matches applies. A spelling may be empty. It starts with a
consonant, a nasal mark or a full vowel, which becomes a vowel sign after a consonant.
"""

import re
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

Cost = int
"""A negative log probability, in hundredths of a nat. Whole numbers add up alike on every machine."""
NAT: Cost = 100

RuleSet = Literal["hindi_letters", "english_letters", "english_phonemes"]


class Arc(NamedTuple):
    end: int
    spelling: str
    cost: Cost


Lattice = list[list[Arc]]
"""For each position in the input, the arcs that start there."""


def build_lattice(text: str, rule_set: RuleSet) -> Lattice:
    return [_arcs(text, start, rule_set) for start in range(len(text))]


def _arcs(text: str, start: int, rule_set: RuleSet) -> list[Arc]:
    return [
        Arc(match.end(), spelling, cost)
        for pattern, spellings in _rules(rule_set)
        if (match := pattern.match(text, start))
        for spelling, cost in spellings
    ]


@cache
def _rules(rule_set: RuleSet) -> list[tuple[re.Pattern[str], list[tuple[str, Cost]]]]:
    text = files(__package__).joinpath(f"rule_sets/{rule_set}.txt").read_text(encoding="utf-8")
    rows = (line.split() for line in text.splitlines() if line and not line.startswith("#"))
    # `re` compiles these several times faster than `regex`, which the first word has to wait for.
    return [(re.compile(pattern), [*map(_with_cost, spellings)]) for pattern, *spellings in rows]


def _with_cost(entry: str) -> tuple[str, Cost]:
    spelling, _, nats = entry.partition(":")
    return spelling, round(float(nats) * NAT)
