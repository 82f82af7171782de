"""Tell a language's ordinary words, with their inflections and compounds, from names and foreign words.

Frequencies are on the Zipf scale: the logarithm of a word's occurrences in a thousand million words.
"""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property

import regex

from besttake.text.word_lists import Size, english_dictionaries, frequency_bands, has_list

COMMON_ZIPF = 3.0
"""Once in a million words. An engine has met such a word or name often enough to say it well."""
ORDINARY_ZIPF = 2.0
"""Below this, a list holds as many misspellings and foreign words as the language's own."""
_NO_SPACED_WORDS = frozenset({"zh", "ja", "ko"})
"""Their lists are of units that a lexicon's whole words do not match."""
_NO_CAPITALS = frozenset({"fa", "hi", "ta", "ur"})
"""With only a small list, nothing then tells a name from a rare word."""
_UNLISTED_MARKS = regex.compile(r"(?V1)[\p{Mn}&&[\u0590-\u06ff]]|\u0640")
_LATIN = regex.compile(r"\p{Latin}")


class Vocabulary:
    """For a language that has only a frequency list."""

    def __init__(self, language: str) -> None:
        self._size: Size = "large" if has_list(language, "large") else "small"
        self._zipfs = _zipfs(language, self._size)
        self._is_latin = bool(_LATIN.match(next(word for word in self._zipfs if word.isalpha())))

    def zipf(self, word: str) -> float:
        return self._zipfs.get(_as_listed(word), 0.0)

    def is_rare_name(self, word: str) -> bool:
        """For a word that always has a capital, even inside a sentence."""
        return self.zipf(word) < COMMON_ZIPF

    def is_strange(self, word: str) -> bool:
        """For any other word: whether it seems not to belong to the language."""
        if (zipf := self.zipf(word)) >= COMMON_ZIPF:
            return False
        if bool(_LATIN.match(word)) != self._is_latin or self._english.get(word.lower(), 0) > zipf + 1.5:
            return True
        return self._size == "large" and zipf < ORDINARY_ZIPF and not self._is_derived(_as_listed(word))

    def _is_derived(self, word: str) -> bool:
        """Whether a listed word differs from it only in its ending, or it has a listed word as its end."""
        stem = word[: max(5, len(word) - 5)]
        at = bisect_left(self._sorted, stem)
        return any(each != word and each.startswith(stem) for each in self._sorted[at : at + 2]) or any(
            self.zipf(word[start:]) >= ORDINARY_ZIPF for start in range(2, len(word) - 5)
        )

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(word for word, zipf in self._zipfs.items() if zipf >= ORDINARY_ZIPF - 0.5)

    @cached_property
    def _english(self) -> dict[str, float]:
        return _zipfs("en", "small")


class English(Vocabulary):
    """It also has a pronouncing dictionary."""

    _PREFIX = regex.compile(
        r"un|in|im|re|dis|mis|non|over|under|out|fore|inter|pre|sub|super|semi|be|en|up|a"
    )
    _SUFFIXES = """s es d ed ing in er ers est st eth th ly ily ness less ful ish y ie like some able ably
        ment ist ism ize ise ian al ic ous ity ship hood dom ward wards wise man men ess""".split()
    _BRITISH = (
        ("our", "or"),
        ("ise", "ize"),
        ("isa", "iza"),
        ("tre", "ter"),
        ("ll", "l"),
        ("lf", "llf"),
        ("ae", "e"),
    )

    def __init__(self) -> None:
        self._zipfs = _zipfs("en", "small")
        self._headwords = {word for dictionary in english_dictionaries() for word in dictionary}

    def is_rare_name(self, word: str) -> bool:
        return super().is_rare_name(word) and not self._is_plain_name(word)

    def is_strange(self, word: str) -> bool:
        is_known = self.zipf(word) >= COMMON_ZIPF or word.title() in self._headwords
        return not (is_known or f"{word}s" in self._headwords or self._is_derived(_as_listed(word)))

    def _is_plain_name(self, word: str) -> bool:
        """Whether it is an ordinary word, as the Hatter is, or the plural of one or of a common name."""
        singular = word.removesuffix("s")
        return self.zipf(singular) >= COMMON_ZIPF or any(
            each.lower() in self._headwords and each not in self._headwords for each in (word, singular)
        )

    def _is_derived(self, word: str, steps: int = 2) -> bool:
        if word in self._headwords or (len(word) > 3 and self.zipf(word) >= COMMON_ZIPF):
            return True
        if not steps:
            return False
        sources = [*self._stems(word), *(word.replace(*pair) for pair in self._BRITISH if pair[0] in word)]
        sources += [word[at:] for at in range(1, min(6, len(word) - 3)) if self._PREFIX.fullmatch(word[:at])]
        return any(self._is_derived(each, steps - 1) for each in sources) or any(
            self._is_derived(word[:at], 0) and self._is_derived(word[at:], 0)
            for at in range(4, len(word) - 3)
        )

    def _stems(self, word: str) -> Iterator[str]:
        for suffix in self._SUFFIXES:
            if word.endswith(suffix) and len(stem := word.removesuffix(suffix)) >= 3:
                yield from (stem, f"{stem}e") if suffix[0] in "aeiouy" else (stem,)
                if stem[-1] == stem[-2]:
                    yield stem[:-1]
                if stem[-1] == "i":
                    yield f"{stem[:-1]}y"


class German(Vocabulary):
    """Every noun has a capital, and any two can be joined."""

    _ENDING = regex.compile(r"(?:ung|heit|keit|chen|lein|in)?(?:e|en|nen|er|ern|es|n|s)?$")

    def is_rare_name(self, word: str) -> bool:
        word = _as_listed(word)
        return not (self._is_ordinary(word, ORDINARY_ZIPF + 0.3) or self._is_compound(word))

    def _is_derived(self, word: str) -> bool:
        return super()._is_derived(word) or self._is_compound(word)

    def _is_ordinary(self, word: str, least_zipf: float) -> bool:
        stem = self._ENDING.sub("", word, 1)
        forms = (word, stem, f"{stem}e", f"{stem}en", f"{stem}t") if len(stem) > 3 else (word,)
        return max(map(self.zipf, forms)) >= least_zipf

    def _is_compound(self, word: str) -> bool:
        return 6 < len(word) < 40 and any(
            self._is_ordinary(word[:at], COMMON_ZIPF - 0.5)
            and (self._is_ordinary(word[at:], COMMON_ZIPF - 0.5) or self._is_compound(word[at:]))
            for at in range(3, len(word) - 2)
        )


class Turkish(Vocabulary):
    def zipf(self, word: str) -> float:
        return super().zipf(word.replace("I", "ı").replace("İ", "i"))


class Arabic(Vocabulary):
    """Particles and pronouns are joined to a word, and there are no capitals."""

    _PREFIX = regex.compile(r"[وف]?(?:[بك]?ال(?:لا)?|لل|[بكل]|[سل]?[يتنأ])?")
    _SUFFIX = regex.compile(r"(?:[ةتاوي]|ات|[تو]?[اي]ن|ون|وا|ية|يات|تمو?|نا)?(?:ه|ها|هم|هما|هن|ك|كم|نا|ني)?")

    def _is_derived(self, word: str) -> bool:
        starts = [at for at in range(6) if self._PREFIX.fullmatch(word[:at])]
        ends = [at for at in range(3, len(word) + 1) if self._SUFFIX.fullmatch(word[at:])]
        # A final hamza takes a seat before a pronoun.
        stems = (regex.sub("[ئؤ]$", "ء", word[at:end]) for at in starts for end in ends if end - at >= 3)
        forms = (form for stem in stems for form in (stem, f"ال{stem}", f"{stem}ة", f"ي{stem}"))
        return any(self.zipf(form) >= ORDINARY_ZIPF + 0.2 for form in forms)


def has_vocabulary(language: str) -> bool:
    return language not in _NO_SPACED_WORDS | _NO_CAPITALS and has_list(language, "small")


def load_vocabulary(language: str) -> Vocabulary:
    kind = {"ar": Arabic, "de": German, "tr": Turkish}.get(language, Vocabulary)
    return English() if language == "en" else kind(language)


def _zipfs(language: str, size: Size) -> dict[str, float]:
    zipfs: dict[str, float] = {}
    for centibels, words in enumerate(frequency_bands(language, size)):
        zipfs |= dict.fromkeys(words, 9 - centibels / 100)
    return zipfs


def _as_listed(word: str) -> str:
    """The lists have no vowel marks in Arabic or Hebrew."""
    return (
        word.lower()
        if word.isascii()
        else _UNLISTED_MARKS.sub("", unicodedata.normalize("NFKC", word)).casefold()
    )
