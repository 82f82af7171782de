"""Normalise text for scoring: fold case, punctuation and spelling, and split it into words.

Only error rates use the result. An engine gets the output of `text.spoken`.
"""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import regex

from besttake.text.languages import load_language

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
"""Matches a character of a script that puts no spaces between words."""

_WORD = regex.compile(
    rf"(?V1)[{UNSPACED.pattern}&&[\p{{L}}\p{{N}}]]\p{{M}}*"
    # Digits are left only where a language has no number rules. There -5 is not 5, nor 3.5 35.
    r"|(?:(?<!\w)[-−](?=\d))?\d+(?:[.,:]\d+)*|[%\p{Sc}]"
    rf"|[\p{{L}}\p{{N}}--{UNSPACED.pattern}][[\p{{L}}\p{{M}}]--{UNSPACED.pattern}]*"
)
_HAN = regex.compile(r"\p{Han}+")
_RAISED = regex.compile(r"\p{No}+")
_INNER_APOSTROPHE = regex.compile(r"(?<=\p{L})'(?=\p{L})")
_LETTERS = str.maketrans({"œ": "oe", "æ": "ae", "−": "-"})


@lru_cache(maxsize=8192)
def fold_words(spoken: str, language: str) -> tuple[str, ...]:
    """The words, without case, punctuation or differences of spelling that do not affect pronunciation."""
    # NFKC alone would turn 10² into 102.
    text = unicodedata.normalize("NFKC", _RAISED.sub(r" \g<0> ", spoken)).casefold().translate(_LETTERS)
    # Other languages' folds look for the edges of words, which a Han character would hide.
    text = simplified(text) if language == "zh" else _HAN.sub(r" \g<0> ", text)
    for pattern, replacement in _folds(language):
        text = pattern.sub(replacement, text)
    return tuple(_WORD.findall(_INNER_APOSTROPHE.sub("", text)))


@cache
def _folds(language: str) -> list[tuple[regex.Pattern[str], str]]:
    table = load_language(language)
    spellings = (entry.split("|", 1) for entry in sorted(table.spellings))
    folds = [*table.folds, *((rf"\b(?:{others})\b", usual) for usual, others in spellings)]
    return [(regex.compile(pattern), replacement) for pattern, replacement in folds]


def simplified(chinese: str) -> str:
    return _simplifier()(chinese)


@cache
def _simplifier() -> Callable[[str], str]:
    import opencc

    return opencc.OpenCC("t2s").convert
