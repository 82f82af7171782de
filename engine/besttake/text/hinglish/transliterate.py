"""Transliterate a word that no list has, by ranking its phonetic candidates as Hindi and as English.

As Hindi, a candidate costs -ln P(letters | spelling) - ln P(spelling), which is the noisy channel model. As
English, it costs -ln P(letters) - ln P(spelling | letters). So the two kinds can be ranked together.
"""

from collections import defaultdict
from functools import cache, lru_cache

from besttake.text.hinglish.beam_search import Candidate, beam_search
from besttake.text.hinglish.devanagari import comparable, fold, with_anusvara
from besttake.text.hinglish.frequencies import word_frequencies
from besttake.text.hinglish.language_model import LanguageModel
from besttake.text.hinglish.lexicon import Spellings
from besttake.text.hinglish.pronunciation import pronunciation
from besttake.text.hinglish.rules import NAT, build_lattice

CANDIDATES = 3
LONGEST_WORD = 24
"""A longer run of letters is no word, and is split so that the search stays short."""

HINDI_ORDER, ENGLISH_ORDER = 6, 4
MODEL_WEIGHT = 0.7
LOAN_MODEL_WEIGHT = 0.45
"""Lower, since the Hindi word list would pull an English word towards a Hindi one that looks like it."""
# How much less likely English is than Hindi, before the letters are seen.
LOAN_COST = 1 * NAT
UNKNOWN_LOAN_COST = 2 * NAT
IN_ENGLISH_COST = -3 * NAT


@lru_cache(maxsize=1 << 16)
def transliterate(word: str, in_english: bool = False) -> Spellings:
    """The likeliest spellings of a word of the letters a to z. `in_english` is said of the words around."""
    if len(word) > LONGEST_WORD:
        pieces = (word[start : start + LONGEST_WORD] for start in range(0, len(word), LONGEST_WORD))
        return (" ".join(transliterate(piece)[0] for piece in pieces),)
    model, usual = _hindi()
    as_hindi = beam_search(build_lattice(word, "hindi_letters"), model, MODEL_WEIGHT)
    best: dict[str, str] = {}
    for _, spelling in sorted([*as_hindi, *_as_english(word, in_english)]):
        # A dot that was typed, as z or f, stays. Otherwise the word list knows the marks better.
        best.setdefault(comparable(spelling), usual.get(spelling, with_anusvara(spelling)))
        if len(best) == CANDIDATES:
            break
    return tuple(best.values())


def _as_english(word: str, in_english: bool) -> list[Candidate]:
    if phonemes := pronunciation(word):
        lattice = build_lattice(phonemes, "english_phonemes")
        prior = IN_ENGLISH_COST if in_english else LOAN_COST
    else:
        lattice, prior = build_lattice(word, "english_letters"), UNKNOWN_LOAN_COST
    found = beam_search(lattice, _hindi()[0], LOAN_MODEL_WEIGHT)
    prior += round(MODEL_WEIGHT * _english().word_cost(word))
    # Given the word, its best spelling is taken as certain.
    return [Candidate(prior + cost - found[0].cost, spelling) for cost, spelling in found]


@cache
def _hindi() -> tuple[LanguageModel, dict[str, str]]:
    """The model of folded words, and the commonest spelling of each."""
    listed = word_frequencies("hi")
    frequencies: dict[str, float] = defaultdict(float)
    usual: dict[str, str] = {}
    for word, folded in zip(listed, fold(" ".join(listed)).split(), strict=True):
        frequencies[folded] += listed[word]
        usual.setdefault(folded, word)
    return LanguageModel(frequencies, HINDI_ORDER), usual


@cache
def _english() -> LanguageModel:
    return LanguageModel(word_frequencies("en"), ENGLISH_ORDER)
