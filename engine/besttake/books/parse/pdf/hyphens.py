"""Tell a hyphen that only splits a word across two rows from one that belongs to it, as in "well-known"."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise

import regex

from besttake.text.languages.detection import rank_languages
from besttake.text.layout import run_on

_HEAD = regex.compile(r"(?r)([\p{L}\p{M}]+)[-‐\u00ad]$")
_TAIL = regex.compile(r"[\p{L}\p{M}]+")
_WORD = regex.compile(r"[\p{L}\p{M}]+(?:-[\p{L}\p{M}]+)*")
_CONJUNCTIONS = frozenset("and or und oder bzw sowie en och og".split())
_COMMON, _KNOWN = 4e-6, 1e-7
"""Word frequencies. Lists have some compounds without their hyphen, and some endings, but as rare words."""


def is_split(row: str) -> bool:
    return bool(_HEAD.match(row))


class Hyphens:
    def __init__(self, rows: Sequence[str]) -> None:
        self._rows = rows

    def join(self, row: str, after: str) -> str:
        """`row`, with the ending that it needs for `after` to follow directly."""
        head, tail = _HEAD.match(row), _TAIL.match(after)
        if not (head and tail):
            is_closed = regex.search(r"\S[-‐–—/]$", row[-2:]) or after.startswith("—")
            return row if is_closed else run_on(row, after[0])[:-1]
        if row[-1] == "\u00ad":
            return row[:-1]
        if tail[0] in _CONJUNCTIONS and not self._is_word(head[1].lower() + tail[0]):
            return f"{row} "  # As in "pre- and post-war".
        return row if self._is_real(head[1], tail[0]) else row[:-1]

    def after_initial(self, initial: str, rest: str) -> str:
        """A drop capital with its row, and a space between them in "A long time" but not in "Alice"."""
        tail = _TAIL.match(rest)
        letter, word = initial[-1].lower(), tail[0].lower() if tail else ""
        is_word = bool(word) and letter in "aioeyàéвяиско" and self._usage(word) > self._usage(letter + word)
        return f"{initial} {rest}" if is_word and self._usage(word)[1] > _COMMON else initial + rest

    def _is_real(self, head: str, tail: str) -> bool:
        is_name = tail[0].isupper() and not head.isupper()
        head, tail = head.lower(), tail.lower()
        hyphenated, closed = self._counts[f"{head}-{tail}"], self._counts[head + tail]
        if hyphenated != closed:
            return hyphenated > closed
        if is_name or not self._splits_words:
            return True
        if self._is_word(head + tail):
            return False
        return all(len(part) > 2 and self._frequencies.get(part, 0) > _COMMON for part in (head, tail))

    def _is_word(self, word: str) -> bool:
        return bool(self._counts[word]) or self._frequencies.get(word, 0) > _KNOWN

    def _usage(self, word: str) -> tuple[bool, float]:
        frequency = self._frequencies.get(word, 0)
        return frequency > _COMMON or self._counts[word] > 1, frequency

    @cached_property
    def _counts(self) -> Counter[str]:
        """How often the book has each word, and each pair with a hyphen, within a row."""
        counts = Counter(_WORD.findall("\n".join(self._rows).lower().replace("‐", "-")))
        for compound in [word for word in counts if word.count("-") > 1]:
            counts.update(map("-".join, pairwise(compound.split("-"))))
        return counts

    @cached_property
    def _splits_words(self) -> bool:
        """Whether the book was hyphenated at all. Word processors and browsers seldom do that."""
        ends = ((_HEAD.match(row), _TAIL.match(after)) for row, after in pairwise(self._rows))
        closed = [bool(self._counts[(head[1] + tail[0]).lower()]) for head, tail in ends if head and tail]
        return len(closed) < 20 or sum(closed) > 0.25 * len(closed)

    @cached_property
    def _frequencies(self) -> Mapping[str, float]:
        import wordfreq

        language = next(iter(rank_languages(" ".join(self._rows))))
        return wordfreq.get_frequency_dict(language) if language in wordfreq.available_languages() else {}
