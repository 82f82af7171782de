"""Beam search for the likeliest Devanagari spellings in a lattice."""

from collections.abc import Iterator
from typing import NamedTuple

from besttake.text.hinglish.devanagari import VIRAMA, Ending, continuations
from besttake.text.hinglish.language_model import EDGE, LanguageModel
from besttake.text.hinglish.rules import NAT, Arc, Cost, Lattice

BEAM_SIZE = 32
BEAM_WIDTH = 10 * NAT
"""A hypothesis that costs this much more than the best is dropped, though the beam has room."""

# Hindi drops a schwa between syllables. In a word's first syllable or after a cluster, only a typist does.
SCHWA_COST: Cost = 70
SCHWA_AFTER_CLUSTER_COST: Cost = 250
FIRST_SCHWA_COST: Cost = 400


class Candidate(NamedTuple):
    """Sorts by cost and then by spelling, so that a tie always ends the same way."""

    cost: Cost
    spelling: str


class _Hypothesis(NamedTuple):
    cost: Cost
    """The rules' cost and the weighted n-gram cost."""
    rule_cost: Cost
    ngram_cost: Cost
    context: str
    spelling: str
    folded: str
    ending: Ending


def beam_search(lattice: Lattice, model: LanguageModel, model_weight: float) -> list[Candidate]:
    """The n-gram model guides the search, and word frequencies rescore what it finds. The best is first."""
    beams: list[dict[tuple[str, Ending], _Hypothesis]] = [{} for _ in range(len(lattice) + 1)]
    beams[0]["", "other"] = _Hypothesis(0, 0, 0, EDGE, "", "", "other")
    for position, arcs in enumerate(lattice):
        kept = sorted(beams[position].values())[:BEAM_SIZE]
        for hypothesis in (each for each in kept if each.cost <= kept[0].cost + BEAM_WIDTH):
            for end, longer in _extend(hypothesis, arcs, model, model_weight):
                state = longer.folded, longer.ending
                if state not in beams[end] or longer < beams[end][state]:
                    beams[end][state] = longer
    return sorted(_rescore(each, model, model_weight) for each in beams[-1].values() if each.spelling)


def _extend(
    hypothesis: _Hypothesis, arcs: list[Arc], model: LanguageModel, model_weight: float
) -> Iterator[tuple[int, _Hypothesis]]:
    _, rule_cost, ngram_cost, context, spelling, folded, ending = hypothesis
    schwa_cost = _schwa_cost(folded)
    for arc in arcs:
        for added in continuations(arc.spelling, ending):
            step_cost, next_context = model.advance(context, added.folded)
            rules, ngrams = rule_cost + arc.cost + schwa_cost * added.deletes_schwa, ngram_cost + step_cost
            costs = rules + round(model_weight * ngrams), rules, ngrams
            texts = next_context, spelling + added.text, folded + added.folded
            yield arc.end, _Hypothesis(*costs, *texts, added.ending)


def _rescore(finished: _Hypothesis, model: LanguageModel, model_weight: float) -> Candidate:
    end_cost, _ = model.advance(finished.context, EDGE)
    word_cost = model.word_cost(finished.folded, finished.ngram_cost + end_cost)
    return Candidate(finished.rule_cost + round(model_weight * word_cost), finished.spelling)


def _schwa_cost(before: str) -> Cost:
    if len(before) == 1:
        return FIRST_SCHWA_COST
    return SCHWA_AFTER_CLUSTER_COST if before[-2:-1] == VIRAMA else SCHWA_COST
