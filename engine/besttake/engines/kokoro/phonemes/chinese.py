"""Mandarin in phonemes. A character is read by its word, or else by rules of grammar, or else by g2pM."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import regex
import rjieba
from misaki.transcription import pinyin_to_ipa
from pypinyin import Style, lazy_pinyin
from pypinyin.constants import PHRASES_DICT
from pypinyin.contrib.tone_convert import to_tone3
from pypinyin_dict.phrase_pinyin_data.cc_cedict import phrases_dict

from besttake.engines.kokoro.phonemes.context_rules import load_table, reading_in_context
from besttake.engines.kokoro.phonemes.ipa import from_ipa

_HAN_RUN = regex.compile(r"[\u4e00-\u9fff〇]+")
_PUNCTUATION = str.maketrans(
    {mark: f"{plain} " for mark, plain in zip("、，。．！：；？）»》」』】", ",,..!:;?)”””””", strict=True)}
    | {mark: f" {plain}" for mark, plain in zip("（«《「『【", "(“““““", strict=True)}
)


def chinese_phonemes(spoken: str) -> str:
    """With a space between words."""
    syllables = pinyin(spoken)

    def convert(run: regex.Match[str]) -> str:
        remaining = iter(syllables[run.start() : run.end()])
        return " ".join("".join(_ipa(next(remaining)) for _ in word) for word in rjieba.cut(run[0]))

    return _HAN_RUN.sub(convert, spoken).translate(_PUNCTUATION)


def pinyin(text: str) -> list[str]:
    """For each character, with the tone's number. Empty for one that is not Chinese."""
    syllables = [""] * len(text)
    table = load_table("polyphones")
    predicted: list[str] = []
    for run in _HAN_RUN.finditer(text):
        by_word = [each for word in rjieba.cut(run[0]) for each in _by_phrases(word)]
        for at, (char, syllable) in enumerate(zip(run[0], by_word, strict=True)):
            if char in table["rules"]:
                syllable = _by_rule(run[0], at, is_in_phrase=bool(syllable)) or syllable
            if (
                not syllable
                and char not in table["unmodelled"]
                and len(_polyphone_model().cedict.get(char, ())) > 1
            ):
                predicted = predicted or _polyphone_model()(text, char_split=True)
                syllable = _if_possible(predicted[run.start() + at], char)
            syllables[run.start() + at] = syllable or _usual(char)
    return syllables


def _by_phrases(word: str) -> Iterator[str]:
    """From the longest phrases that the tables have. Empty for a character that is in none."""
    start = 0
    while start < len(word):
        phrases = (word[start:end] for end in range(len(word), start + 1, -1))
        found = next(
            filter(None, (PHRASES_DICT.get(each) or phrases_dict.get(each) for each in phrases)), None
        )
        yield from [to_tone3(each[0], neutral_tone_with_five=True) for each in found] if found else [""]
        start += len(found) if found else 1


def _by_rule(clause: str, at: int, is_in_phrase: bool) -> str | None:
    # Each side is tagged alone, since a wrong guess at this character would spoil its neighbours' tags.
    before, after = rjieba.tag(clause[:at])[-1:], rjieba.tag(clause[at + 1 :])[:1]
    tags = f" {''.join(tag for _, tag in before)}_{''.join(tag for _, tag in after)} "
    text = f"{clause[:at]}_{clause[at + 1 :]}"
    overriding = reading_in_context("polyphones", f"{clause[at]}!", text, tags)
    return overriding or (None if is_in_phrase else reading_in_context("polyphones", clause[at], text, tags))


def _if_possible(syllable: str, char: str) -> str:
    """The model may give a character another's reading."""
    return syllable.replace("u:", "v") if syllable in _polyphone_model().cedict.get(char, ()) else ""


def _usual(char: str) -> str:
    return "".join(lazy_pinyin(char, Style.TONE3, errors="ignore", neutral_tone_with_five=True))


@cache
def _ipa(syllable: str) -> str:
    try:
        return from_ipa("".join(pinyin_to_ipa(syllable)[0]), "zh") if syllable else ""
    except ValueError:  # A few rare characters have readings that are not syllables of Mandarin.
        return ""


@cache
def _polyphone_model() -> Any:
    from g2pM import G2pM

    return G2pM()
