"""The word lists, and the forms that can be derived from them.

An entry is `typed,typed=spoken|also_right`, where `_` stands for a space.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files

import regex

Spellings = tuple[str, ...]
"""In Devanagari, the one to be spoken first."""
WordList = Mapping[str, Spellings]

_AFTER_ANY_STEM = "=  ta=ता te=ते ti=ती na=ना ne=ने ni=नी ke=के kar=कर"
_AFTER_CONSONANT = """a=ा e=े i=ी o=ो in=ीं en,ein=ें u,un,oon=ूँ unga,oonga=ूँगा ungi,oongi=ूँगी ega=ेगा egi=ेगी
    enge,ege=ेंगे engi=ेंगी oge=ोगे ogi=ोगी iye,ie=िए iyega=िएगा iyo=ियो"""
_AFTER_VOWEL = """ya=या ye,e=ए yi,i,yee=ई o=ओ yin=ईं yen,en,yein,ein=एँ u,un,oon=ऊँ unga,oonga=ऊँगा
    ungi,oongi=ऊँगी ega,yega,yga=एगा egi,yegi,ygi=एगी enge,yenge,ynge,yege=एँगे engi,yengi=एँगी
    oge=ओगे ogi=ओगी iye,ie=इए iyega=इएगा iyo=इयो"""
_ENDS_IN_CONSONANT = regex.compile(r"[क-ह]\u093c?$")
_AUXILIARY = regex.compile(
    r"ja(?:o|na|t[aei]|y?e|y?e?g[ai]|y?enge|ung[ai])?|ga?y[aei]|ra?h[aei]|sa?kt[aei]"
    r"|[dl](?:[eiou]|iy[ae]|en[aei]|et[aei]|eg[ai]|enge|oge|ung[ai])"
)
_IRREGULAR_STEMS = {"ho": ("हो",), "de": ("दे",), "le": ("ले",), "pi": ("पी",)}
_PREFIXES = "un=अन re=री mis=मिस dis=डिस pre=प्री non=नॉन"
_SUFFIXES = "ly=ली ful=फ़ुल fully=फ़ुली less=लेस ness=नेस ment=मेंट ship=शिप up=अप out=आउट"
SHORTEST_PART = 4
"""Shorter English words turn up by chance inside Hindi words and names."""
_SAME_SOUNDS = (("ee", "i"), ("oo", "u"), ("w", "v"), ("ph", "f"), ("z", "j"), ("q", "k"))


@cache
def word_list(name: str) -> WordList:
    text = files(__package__).joinpath(f"lists/{name}.txt").read_text(encoding="utf-8")
    return dict(_entries(regex.sub(r"#.*", "", text)))


@cache
def verb_forms() -> WordList:
    forms: dict[str, Spellings] = defaultdict(tuple)
    for typed, (stem, *_) in word_list("verbs").items():
        own = _AFTER_CONSONANT if _ENDS_IN_CONSONANT.search(stem) else _AFTER_VOWEL
        for ending, (written,) in _entries(f"{_AFTER_ANY_STEM} {own}"):
            forms[typed + ending] += (stem + written,)
    return dict(forms)


def spelling_variant(word: str) -> Spellings:
    """A listed Hindi word that this is another way to type."""
    return _by_phonetic_key().get(_phonetic_key(word), ())


def split_auxiliary(word: str) -> Spellings:
    """A verb's stem and its auxiliary, typed as one word: `hojayega`, `bhejdo`."""
    for cut in range(len(word) - 2, 1, -1):
        typed, rest = word[:cut], word[cut:]
        stem = word_list("verbs").get(typed) or _IRREGULAR_STEMS.get(typed)
        auxiliary = _AUXILIARY.fullmatch(rest) and (word_list("hindi").get(rest) or verb_forms().get(rest))
        if stem and auxiliary:
            return (f"{stem[0]} {auxiliary[0]}",)
    return ()


def inflected(word: str) -> Spellings:
    """A listed English word with -s, -ed or -ing."""
    known = _inflectable()
    for suffix in ("'s", "s", "es", "ed", "ing"):
        stem = word.removesuffix(suffix)
        # The stem may have lost an e, turned its y to i, or doubled its last letter.
        stems = [stem] if suffix in ("'s", "s") else [f"{stem}e", stem, regex.sub("i$", "y", stem), stem[:-1]]
        for index, each in enumerate(stems if stem != word and len(stem) > 1 else ()):
            if each in known and (index < 3 or stem[-1] == stem[-2]):
                return (_with_suffix(known[each][0], suffix),)
    return ()


def compound(word: str) -> Spellings:
    """A listed English word with an affix or a second word: `painful`, `overthinking`."""
    prefixes, suffixes = dict(_entries(_PREFIXES)), dict(_entries(_SUFFIXES))
    for cut in range(len(word) - 2, 1, -1):
        head, tail = word[:cut], word[cut:]
        first = prefixes.get(head) or _english_part(head)
        second = first and (suffixes.get(tail) or _english_part(tail) or _inflected_part(tail))
        if first and second and not (head in prefixes and tail in suffixes):
            return (first[0] + second[0],)
    return ()


def _english_part(part: str) -> Spellings:
    if len(part) < SHORTEST_PART:
        return ()
    return word_list("loans").get(part) or word_list("english").get(part, ())


def _inflected_part(part: str) -> Spellings:
    return inflected(part) if len(part) > SHORTEST_PART else ()


@cache
def _inflectable() -> WordList:
    return {**word_list("names"), **word_list("english"), **word_list("loans")}


def _with_suffix(stem: str, suffix: str) -> str:
    after_consonant = bool(_ENDS_IN_CONSONANT.search(stem))
    if suffix == "ing":
        return stem + "िंग" if after_consonant else stem.removesuffix("ई") + "इंग"
    if suffix == "ed":
        return stem + ("ेड" if stem[-1] in "टड" else "्ड" if after_consonant else "ड")
    if regex.search(r"[सशचज]\u093c?$", stem):
        return stem + "ेज़"
    return stem + ("्स" if after_consonant else "ज़")


def _entries(text: str) -> Iterator[tuple[str, Spellings]]:
    for entry in text.split():
        typed, _, spellings = entry.partition("=")
        yield from ((each, tuple(spellings.replace("_", " ").split("|"))) for each in typed.split(","))


@cache
def _by_phonetic_key() -> WordList:
    listed = [*word_list("hindi").items(), *verb_forms().items(), *word_list("names").items()]
    return {_phonetic_key(typed): spellings for typed, spellings in reversed(listed)}


def _phonetic_key(word: str) -> str:
    for written, sound in _SAME_SOUNDS:
        word = word.replace(written, sound)
    return regex.sub(r"(.)\1+", r"\1", word)
