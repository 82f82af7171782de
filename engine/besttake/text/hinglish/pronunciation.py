"""English pronunciations from misaki's American dictionaries, aligned with their spelling."""

import re
from functools import cache

from besttake.text.word_lists import english_dictionaries

_VOWELS = "AIOWYaeiouæɑɔəɛɜɪʊʌᵊᵻ"
_GLIDES = "jw"
_FLAP = "ɾ"
_LETTERS = dict.fromkeys(_VOWELS, "aeiouy") | dict(
    entry.split("=")
    for entry in """k=ckqx ɡ=gx s=scxz z=szx f=fpg v=vf ʤ=jgd ʧ=ct ʃ=sctx ʒ=sgzj θ=t ð=t ŋ=n ɹ=r ɾ=td ʔ=t
    j=yi w=wu t=td""".split()
)
"""The letters with which a phoneme's spelling may start, where that is not just its own symbol."""
_STRESS = re.compile("[ˈˌ]")
_VOWEL_LETTERS = re.compile("[aeiouy]*w?")

_Alignment = tuple[int | None, ...]
"""For each phoneme, the index of its first letter, if it has one."""


def pronunciation(word: str) -> str:
    """The phonemes, with each vowel's letters after it: `dɑ(o)ktə(o)ɹ`. Empty for an unknown word."""
    phonemes = _STRESS.sub("", _look_up(word))
    letters = ("" if index is None else word[index:] for index in _align(phonemes, word))
    return "".join(map(_annotated, phonemes, letters))


def _annotated(phoneme: str, letters: str) -> str:
    if phoneme in _VOWELS:
        return f"{phoneme}({_VOWEL_LETTERS.findall(letters)[0]})"
    # Indian English has no flap, so `ladder` and `latter` differ.
    if phoneme == _FLAP:
        return "d" if letters.startswith("d") else "t"
    return phoneme


def _align(phonemes: str, word: str) -> _Alignment:
    """Gives letters to as many phonemes as it can, in order. Consonants are surer, and count double."""

    @cache
    def best(done: int, start: int) -> tuple[int, _Alignment]:
        if done == len(phonemes):
            return 0, ()
        phoneme = phonemes[done]
        options: list[tuple[int, _Alignment]] = []
        for index in range(start, len(word)):
            if word[index] in _LETTERS.get(phoneme, phoneme):
                score, rest = best(done + 1, index + 1)
                options.append((score + (1 if phoneme in _VOWELS + _GLIDES else 2), (index, *rest)))
        score, rest = best(done + 1, start)
        return max([*options, (score, (None, *rest))], key=lambda option: option[0])

    return best(0, 0)[1]


def _look_up(word: str) -> str:
    for dictionary in english_dictionaries():
        if entry := dictionary.get(word) or dictionary.get(word.title()):
            # A word such as `record` has an entry for each part of speech.
            return entry if isinstance(entry, str) else entry["DEFAULT"]
    return ""
