"""Choose among an English word's readings: by a rule for its sense, or else by its part of speech."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from besttake.engines.kokoro.phonemes.context_rules import reading_in_context
from besttake.engines.kokoro.phonemes.english_words import Readings
from besttake.engines.kokoro.phonemes.tagger import TagProbabilities, likeliest, tag

_CLASSES = {"VB": "VERB", "NN": "NOUN", "JJ": "ADJ", "RB": "ADV"}
_GRAMMAR_WEIGHT = 30
"""How much likelier a tag becomes when a rule of grammar calls for it."""


@dataclass
class Sentence:
    words: Sequence[str]
    """With its punctuation marks."""

    @cached_property
    def tags(self) -> list[TagProbabilities]:
        return tag(self.words)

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
    expected = tuple((sentence.by_rule("ANY", index) or "").split())
    votes: Counter[str] = Counter()
    for name, probability in sentence.tags[index].items():
        weight = _GRAMMAR_WEIGHT if name in expected else 1
        votes[_for_tag(readings, name)] += probability * weight  # type: ignore[assignment]
    return votes.most_common(1)[0][0]


def _for_tag(readings: Readings, name: str) -> str:
    word_class = _CLASSES.get(name[:2], "NOUN")
    # Where only the noun is listed, the default is the verb's, and an adjective is said as the noun is.
    fallback = "NOUN" if word_class != "VERB" and "VERB" not in readings else "DEFAULT"
    return next(readings[key] for key in (name, word_class, fallback, "DEFAULT") if key in readings)


def _round(items: Sequence[str], index: int) -> str:
    """With a space on both sides of every item, so that a pattern needs no word boundaries."""
    return " ".join(["", *items[:index], "_", *items[index + 1 :], ""])
