"""An English word out of context: from misaki's dictionaries, from its stem, or else from espeak-ng."""

import json
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from threading import Lock
from types import SimpleNamespace
from typing import Any

import regex

from besttake.engines.kokoro.phonemes.context_rules import load_table

Readings = dict[str, str]
"""Phonemes by tag, by VERB, NOUN, ADJ or ADV, by `None` before a pause, and otherwise by DEFAULT."""

_LONGEST_SPELT = 3
"""An unknown word in capitals is spelt out up to this length. espeak-ng judges longer ones."""
_INITIALS = regex.compile(rf"[A-Z]{{1,{_LONGEST_SPELT}}}|[A-Za-z](?:\.[A-Za-z])+\.?")
_FLAPPED_T = regex.compile(r"(?<=[AIOWYiuæɑəɛɪɹʊʌ])t$")
_ESPEAK_LOCK = Lock()


@lru_cache(maxsize=8192)
def readings_of(word: str) -> Readings:
    if found := _listed(word):
        return found
    if _INITIALS.fullmatch(word):
        return {"DEFAULT": _spelt(word)}
    if word != (bare := word.strip("'")):
        return readings_of(bare)
    for stem, inflect, is_verb in _stems(word):
        # A name may take 's, and an acronym s, without being listed.
        is_sure = word.endswith("'s") or (len(stem) > 1 and stem.isupper())
        if found := readings_of(stem) if is_sure else _listed(stem):
            found = {"DEFAULT": found.get("VERB", found["DEFAULT"])} if is_verb else found
            return {tag: inflect(phonemes) for tag, phonemes in found.items() if phonemes}
    with _ESPEAK_LOCK:
        return {"DEFAULT": _espeak()(SimpleNamespace(text=word))[0] or ""}


def is_listed(word: str) -> bool:
    return bool(_listed(word))


def _listed(word: str) -> Readings:
    gold, silver = _dictionary("us_gold"), _dictionary("us_silver")
    lower = word.lower()
    if word.isupper():
        # The larger dictionary has rare words that are spelt like common acronyms.
        places = [(gold, word), (gold, lower), (silver, lower if len(word) > _LONGEST_SPELT else word)]
    else:
        # A capital may only open the sentence, so the common word comes before the name.
        forms = (lower, word) if word == word.capitalize() else (word,)
        places = [(each, form) for each in (gold, silver) for form in (*forms, word.capitalize())]
    for dictionary, form in places:
        if entry := dictionary.get(form):
            listed = {"DEFAULT": entry} if isinstance(entry, str) else entry
            merged = listed | load_table("heteronyms")["readings"].get(form, {})
            # "US" has no phonemes as a noun, which means that it is spelt out.
            return {tag: phonemes or _spelt(form) for tag, phonemes in merged.items()}
    return {}


def _spelt(word: str) -> str:
    """The last letter takes the stress."""
    *first, last = (_listed(letter.upper()).get("DEFAULT", "") for letter in word if letter.isalpha())
    return "".join(first).replace("ˈ", "ˌ") + last


def _stems(word: str) -> Iterator[tuple[str, Callable[[str], str], bool]]:
    """Each stem that the word may have, how its ending is said, and whether the stem must be a verb."""
    endings = (
        (r"'s$|(?<=\w\w[^s'])s$|(?<=\p{Lu})s$", "", with_s),
        (r"(?<=\w\w(?:[sxzo]|[cs]h))es$", "", with_s),
        (r"(?<=\w\w)ies$", "y", with_s),
        (r"(?<=\w\we)d$", "", _with_ed),
        (r"(?<=\w\w[^e])ed$", "", _with_ed),
        (r"(?<=\w\w(\w))\1ed$", "", _with_ed),
        (r"(?<=\w\w)ing$", "e", _with_ing),
        (r"(?<=\w\w\w)ing$", "", _with_ing),
        (r"(?<=\w\w(\w))\1ing$", "", _with_ing),
    )
    for ending, restored, inflect in endings:
        if match := regex.search(ending, word):
            yield word[: match.start()] + restored, inflect, inflect is not with_s


def with_s(stem: str) -> str:
    return stem + ("s" if stem[-1] in "ptkfθ" else "ᵻz" if stem[-1] in "szʃʒʧʤ" else "z")


def _with_ed(stem: str) -> str:
    if stem[-1] in "td":
        return _FLAPPED_T.sub("ɾ", stem) + "ᵻd"
    return stem + ("t" if stem[-1] in "pkfθʃsʧ" else "d")


def _with_ing(stem: str) -> str:
    return _FLAPPED_T.sub("ɾ", stem) + "ɪŋ"


@cache
def _dictionary(name: str) -> dict[str, Any]:
    return json.loads(files("misaki").joinpath(f"data/{name}.json").read_bytes())


@cache
def _espeak() -> Any:
    from misaki.espeak import EspeakFallback

    return EspeakFallback(british=False)
