"""Estimate how long a text takes to say, from the scripts of its characters."""

from functools import lru_cache

import regex

from besttake.text.phoneme_marks import without_marks

# Seconds for one character at an ordinary reading pace; the first pattern that matches decides.
_SECONDS = (
    (r"[\p{Han}]", 0.22),  # a whole syllable
    (r"[\p{Hangul}]", 0.17),
    (r"[\p{Hiragana}\p{Katakana}ー]", 0.13),
    (r"\p{N}", 0.35),  # a digit that no number rule turned into words
    (r"[\p{Arabic}&&\p{L}]|[\p{Hebrew}&&\p{L}]", 0.11),  # short vowels are spoken but not written
    (r"[[\u0900-\u0dff]&&\p{L}]", 0.115),  # an Indic letter carries its own vowel...
    (r"[[\u0900-\u0dff]&&\p{M}]", 0.04),  # ...which a vowel sign only changes
    (r"\p{Lu}(?=\p{Lu})|(?<=\p{Lu})\p{Lu}", 0.13),  # capitals in a row are often spelled out
    (r"\p{L}", 0.072),
    (r"[.!?…。！？؟।॥]+(?=\W*\w)", 0.3),  # a pause, where more speech follows
    (r"[,;:，、；：،؛—]+(?=\W*\w)", 0.15),
)
_PATTERN = regex.compile("|".join(f"({pattern})" for pattern, _ in _SECONDS), regex.V1)


@lru_cache(maxsize=1024)
def spoken_seconds(spoken: str) -> float:
    """An estimate for an average reader. Real readers are up to a third faster or slower."""
    return sum(_SECONDS[(match.lastindex or 1) - 1][1] for match in _PATTERN.finditer(without_marks(spoken)))
