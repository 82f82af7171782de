"""How Devanagari letters join, and which of its spellings count as one."""

import re
from functools import cache
from typing import Literal, NamedTuple

VIRAMA = "\u094d"
NUKTA = "\u093c"
_VOWEL_SIGNS = dict(zip("अआइईउऊऋएऐऑओऔ", ["", *"ािीुूृेैॉोौ"], strict=True))
_AFTER_VOWEL_ONLY = "ंः"
_SILENT_GLIDE = re.compile("(?<=[ािुआ])(?:ये|यी)|(?<=^[गन])(?:ये|यी)")
_HOMORGANIC_NASAL = re.compile("(?<=[^्ँंः])(?:ण्(?=[टठडढ])|न्(?=[तथदध])|म्(?=[पफबभ]))")

Ending = Literal["vowel", "consonant", "other"]
"""Of the spelling so far. A consonant has no vowel yet. A word's start and a nasal mark are the others."""


class Continuation(NamedTuple):
    text: str
    folded: str
    ending: Ending
    deletes_schwa: bool
    """The consonant before keeps an inherent vowel that was not typed, as र does in `karna`, करना."""


def fold(spelling: str) -> str:
    """Without the marks that writers use or omit at will. The dot of ड़ and ढ़ is not one of them."""
    for letter in "कखगजफ":
        spelling = spelling.replace(letter + NUKTA, letter)
    return spelling.replace("ँ", "ं")


def with_anusvara(spelling: str) -> str:
    """A nasal before a consonant of its own class sounds the same either way: हिन्दी is हिंदी."""
    return _HOMORGANIC_NASAL.sub("ं", spelling)


def comparable(spelling: str) -> str:
    """The same for spellings that differ only in their marks, or in a glide that is not heard: गये, गए."""
    spelling = with_anusvara(fold(spelling))
    return _SILENT_GLIDE.sub(lambda glide: "ए" if glide[0] == "ये" else "ई", spelling)


@cache
def continuations(spelling: str, after: Ending) -> tuple[Continuation, ...]:
    """The ways in which a rule's spelling can be appended."""
    if not spelling:
        return (Continuation("", "", after, deletes_schwa=False),)
    first = spelling[0]

    def written(text: str, deletes_schwa: bool = False) -> Continuation:
        return Continuation(text, fold(text), _ending(spelling[-1]), deletes_schwa)

    if first in _AFTER_VOWEL_ONLY and after != "vowel":
        return ()
    if after != "consonant":
        return (written(spelling),)
    if first in _VOWEL_SIGNS:
        return (written(_VOWEL_SIGNS[first] + spelling[1:]),)
    return written(VIRAMA + spelling), written(spelling, deletes_schwa=True)


def _ending(char: str) -> Ending:
    if "क" <= char <= "ह" or char == NUKTA:
        return "consonant"
    return "other" if char in _AFTER_VOWEL_ONLY else "vowel"
