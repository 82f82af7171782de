"""Choose among an English word's readings: by a rule for its sense, or else by its part of speech."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import regex

from besttake.engines.kokoro.phonemes.context_rules import reading_in_context
from besttake.engines.kokoro.phonemes.english_words import Readings
from besttake.engines.kokoro.phonemes.tagger import TagProbabilities, likeliest, tag
from besttake.text.hinglish.frequencies import word_frequencies

_CLASSES = {"VB": "VERB", "NN": "NOUN", "JJ": "ADJ", "RB": "ADV"}
_GRAMMAR_WEIGHT = 30
"""How much likelier a tag becomes when a rule of grammar calls for it."""
_VERB_WEIGHT = 3
_UNKNOWN_WORD = "blick"


@dataclass
class Sentence:
    words: Sequence[str]
    """With its punctuation marks."""

    @cached_property
    def tags(self) -> list[TagProbabilities]:
        return tag(self.words)

    def tags_by_context(self, index: int) -> TagProbabilities:
        """With an unknown word in its place, since the tagger has seen most heteronyms in one use alone."""
        stand_in = _UNKNOWN_WORD + "s" * bool(regex.search(r"[^s]s$", self.words[index]))
        return tag([*self.words[:index], stand_in, *self.words[index + 1 :]])[index]

    def by_rule(self, key: str, index: int) -> str | None:
        """What the rules under `key` in heteronyms.toml say of the word at `index`."""
        return reading_in_context(
            "heteronyms", key, _round(self._lowered, index), _round(self._likeliest, index)
        )

    def by_rule_with_case(self, key: str, index: int) -> str | None:
        return reading_in_context(
            "heteronyms", key, _round(self.words, index), _round(self._likeliest, index)
        )

    @cached_property
    def _lowered(self) -> list[str]:
        return [word.lower() for word in self.words]

    @cached_property
    def _likeliest(self) -> list[str]:
        return list(map(likeliest, self.tags))


def choose_reading(readings: Readings, sentence: Sentence, index: int) -> str:
    word = sentence.words[index]
    as_written = sentence.by_rule_with_case(word, index) if word != word.lower() else None
    if ruled := as_written or sentence.by_rule(word.lower(), index):
        return readings.get(ruled, ruled)
    if readings.keys() <= {"DEFAULT", "None"}:
        return readings["DEFAULT"]
    expected = (sentence.by_rule("ANY", index) or "").split()
    verb_weight = _verb_weight(word.lower())
    votes: defaultdict[str, float] = defaultdict(float)
    for tags in (sentence.tags[index], sentence.tags_by_context(index)):
        for name, probability in tags.items():
            weight = (_GRAMMAR_WEIGHT if name in expected else 1) * (verb_weight if name[:2] == "VB" else 1)
            votes[_for_tag(readings, name)] += probability * weight
    return max(votes, key=votes.__getitem__)


def _verb_weight(word: str) -> float:
    """A word whose -ed and -ing forms are common is likely to be a verb itself."""
    frequencies, stem = _frequencies(), word.removesuffix("e")
    inflected = sum(
        frequencies.get(stem + extra + end, 0) for extra in ("", stem[-1]) for end in ("ed", "ing")
    )
    # It tells nothing of a rare word, an irregular verb or a plural.
    return _VERB_WEIGHT * inflected / frequencies[word] if inflected and word in frequencies else 1


@cache
def _frequencies() -> dict[str, float]:
    return word_frequencies("en")


def _for_tag(readings: Readings, name: str) -> str:
    word_class = _CLASSES.get(name[:2], "NOUN")
    # Where no verb is listed, the default is the verb's, and a noun and an adjective are said alike.
    alike = ("NOUN", "ADJ") if word_class != "VERB" and "VERB" not in readings else ()
    return next(readings[key] for key in (name, word_class, *alike, "DEFAULT") if key in readings)


def _round(items: Sequence[str], index: int) -> str:
    """With a space on both sides of every item, so that a pattern needs no word boundaries."""
    return " ".join(["", *items[:index], "_", *items[index + 1 :], ""])
