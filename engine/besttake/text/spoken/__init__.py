"""Turns written text into the words that are spoken."""

from functools import cache

import regex

from besttake.text.hinglish.words import in_devanagari
from besttake.text.languages import CODES, Language, load_language
from besttake.text.spoken.amounts import amount_rules, scientific_rule
from besttake.text.spoken.capitals import lower_shouting
from besttake.text.spoken.codes import ADDRESS_RULES, CODE_RULES
from besttake.text.spoken.dates import date_rules
from besttake.text.spoken.ordinals import ordinal_rules, roman_rules
from besttake.text.spoken.reading import Reading
from besttake.text.spoken.rule import TAKEN, Place, Rule, compiled
from besttake.text.spoken.tidy import tidy
from besttake.text.spoken.words import word_rules

__all__ = ["has_number_rules", "readings", "spoken_form"]

_WORD_START = regex.compile(r"(?V1)[\w--\p{Han}]")
# Arabic writes its article and one-letter particles as part of the next word.
_WORD_END = regex.compile(r"(?V1r)[\w--\p{Han}](?<!\b(?:[وبلف]|[وب]?ال))")


def has_number_rules(language: str) -> bool:
    """Whether digits and symbols become words. In other languages they reach the engine as written."""
    return language in CODES


def spoken_form(text: str, language: str, transliterate: bool = True) -> str:
    """The text in words, with its case and the punctuation that shapes its prosody."""
    pieces: list[str] = []
    for reading in readings(text, language, transliterate):
        if not (piece := reading[0]):
            continue
        if pieces and _run_together(pieces[-1], piece):
            pieces.append(" ")
        pieces.append(piece)
    return " ".join("".join(pieces).split())


def readings(text: str, language: str, transliterate: bool = True) -> list[Reading]:
    """The text, stretch by stretch, with every right way to say each."""
    text = tidy(text)
    if not has_number_rules(language):
        return [(text,)]
    table = load_language(language)
    text = lower_shouting(text, table)
    stretches: list[Reading] = []
    done = 0
    for start, end, reading in sorted(_apply_rules(text, table)):
        stretches += [(text[done:start],), reading] if start > done else [reading]
        done = end
    stretches.append((text[done:],))
    return in_devanagari(stretches) if language == "hi" and transliterate else stretches


def _run_together(left: str, right: str) -> bool:
    return bool(_WORD_END.match(left) and _WORD_START.match(right))


def _apply_rules(text: str, language: Language) -> list[tuple[int, int, Reading]]:
    found: list[tuple[int, int, Reading]] = []
    unread = text
    for rule in _rules(language):

        def take(match: regex.Match[str], rule: Rule = rule) -> str:
            reading = rule.read(Place(match, text, language))
            if not reading:
                return match[0]
            found.append((match.start(), match.end(), reading))
            return TAKEN * len(match[0])

        unread = compiled(rule.pattern).sub(take, unread)
    return found


@cache
def _rules(language: Language) -> list[Rule]:
    """The most particular come first: each sees only what the ones before it left."""
    return [
        *ADDRESS_RULES,
        *date_rules(language),
        *CODE_RULES,
        scientific_rule(language),
        *ordinal_rules(language),
        *amount_rules(language),
        *roman_rules(language),
        *word_rules(language),
    ]
