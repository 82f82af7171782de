"""How likely a word is: by its frequency, and by a character n-gram model for the words that have none."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from math import exp, log, log1p

from besttake.text.hinglish.rules import NAT, Cost

EDGE = " "
"""Stands before and after every word."""
DISCOUNT = 0.8
UNLISTED_SHARE = 0.15
"""The probability that is left to the n-gram model."""
FREQUENCY_EXPONENT = 0.7
"""Flattens the frequencies, since the commonest words are in the built-in lists and seldom come here."""
_ALPHABET_SIZE = 70


class LanguageModel:
    """Word frequencies, interpolated with a Kneser-Ney model of the same words' characters.

    A context's n-grams are counted when it is first met, so that one word does not wait for the whole model.
    """

    def __init__(self, frequencies: Mapping[str, float], order: int) -> None:
        self._order = order
        self._frequencies = frequencies
        self._total = sum(frequency**FREQUENCY_EXPONENT for frequency in frequencies.values())
        # Each word counts once: an unlisted word is more like the rare words than like the common ones.
        self._text = EDGE + EDGE.join(frequencies) + EDGE
        self._short_counts = _short_context_counts(self._text)
        # The word list bounds the first two caches, since only contexts that occur in it are extended.
        self._positions = cache(self._find_positions)
        self._counts = cache(self._count_next_chars)
        self._probability = lru_cache(maxsize=1 << 17)(self._interpolate)
        self.advance = lru_cache(maxsize=1 << 17)(self._advance)

    def word_cost(self, word: str, ngram_cost: Cost | None = None) -> Cost:
        """A search that has summed the n-gram cost, of the word and its end, need not have it done again."""
        if ngram_cost is None:
            ngram_cost, _ = self.advance(EDGE, word + EDGE)
        unlisted = ngram_cost / NAT - log(UNLISTED_SHARE)
        if word not in self._frequencies:
            return round(NAT * unlisted)
        listed = -log((1 - UNLISTED_SHARE) * self._frequencies[word] ** FREQUENCY_EXPONENT / self._total)
        return round(NAT * (listed - log1p(exp(listed - unlisted))))

    def _advance(self, context: str, chars: str) -> tuple[Cost, str]:
        """The n-gram cost of `chars`, and the longest context after them that the word list has."""
        cost = 0
        for char in chars:
            cost += round(-NAT * log(self._probability(context, char)))
            while context and char not in self._counts(context):
                context = context[1:]
            context = (context + char)[1 - self._order :] if char in self._counts(context) else ""
        return cost, context

    def _interpolate(self, context: str, char: str) -> float:
        backoff = self._probability(context[1:], char) if context else 1 / _ALPHABET_SIZE
        counts = self._counts(context)
        if not counts:
            return backoff
        return (max(counts.get(char, 0) - DISCOUNT, 0) + DISCOUNT * len(counts) * backoff) / counts.total()

    def _count_next_chars(self, context: str) -> Counter[str]:
        if len(context) < 2:
            return self._short_counts[context]
        text, positions = self._text, self._positions(context)
        if len(context) == self._order - 1 or context[0] == EDGE:
            return Counter(text[start + len(context)] for start in positions)
        # Kneser-Ney counts the longer contexts in which a character occurs, not its occurrences.
        neighbours = {(text[start - 1], text[start + len(context)]) for start in positions}
        return Counter(after for _, after in neighbours)

    def _find_positions(self, context: str) -> list[int]:
        if context[-1] == EDGE:
            return []
        if len(context) == 2:
            return [*_occurrences(context, self._text)]
        text, last = self._text, len(context) - 1
        return [start for start in self._positions(context[:-1]) if text[start + last] == context[last]]


def _short_context_counts(text: str) -> Mapping[str, Counter[str]]:
    """For the contexts of no and of one character, which nearly every word needs."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for _, context, char in set(zip(text, text[1:], text[2:], strict=False)):
        counts[context][char] += 1
    counts[""] = Counter(char for each in counts.values() for char in each)
    counts[EDGE] = Counter(word[0] for word in text.split())
    return counts


def _occurrences(part: str, text: str) -> Iterator[int]:
    start = -1
    while (start := text.find(part, start + 1)) >= 0:
        yield start
