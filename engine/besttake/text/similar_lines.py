"""Find what has become of some lines in a text that may have been edited since."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import regex

from besttake.text.folding import UNSPACED

_WORD = regex.compile(rf"(?V1){UNSPACED.pattern}|\w+")
_LINES_FOR_EACH_WORD = 16
"""A word that is in more lines says little of which is meant, and would make the search quadratic."""
_LINES_COMPARED = 4


def match_lines(old: Iterable[str], new: Iterable[str]) -> dict[str, str]:
    """For each old line that is still there, itself or else a new one with most of the same words.

    A new line stands for only one old line, so that a text of near-twins cannot shrink unnoticed.
    """
    old_lines, new_lines = dict.fromkeys(old), dict.fromkeys(new)
    found = {text: text for text in old_lines if text in new_lines}
    by_word: dict[str, list[str]] = defaultdict(list)
    for text in new_lines if len(found) < len(old_lines) else ():
        for word in () if text in found else _words(text):
            if len(by_word[word]) < _LINES_FOR_EACH_WORD:
                by_word[word].append(text)
    used: set[str] = set()
    for text in (text for text in old_lines if text not in new_lines):
        words = _words(text)
        votes = Counter(other for word in words for other in by_word.get(word, ()) if other not in used)
        for other, _ in votes.most_common(_LINES_COMPARED):
            if 2 * (words & (theirs := _words(other))).total() > max(words.total(), theirs.total()):
                found[text] = other
                used.add(other)
                break
    return found


def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))
