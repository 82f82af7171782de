"""Turns written text into the words that are spoken."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import regex

from besttake.text.hinglish.words import in_devanagari
from besttake.text.languages import Language, load_language
from besttake.text.spoken.amounts import amount_rules, scientific_rule
from besttake.text.spoken.capitals import lower_shouting
from besttake.text.spoken.codes import ADDRESS_RULES, CODE_RULES
from besttake.text.spoken.dates import date_rules
from besttake.text.spoken.latex import without_latex
from besttake.text.spoken.lone_units import lone_unit_rules
from besttake.text.spoken.maths import GREEK_RULE, bracket_rules, plain_signs
from besttake.text.spoken.model_names import name_rules
from besttake.text.spoken.ordinals import ordinal_rules, roman_rules
from besttake.text.spoken.reading import Reading
from besttake.text.spoken.rule import JOINED, TAKEN, Place, Rule, compiled
from besttake.text.spoken.signs import LAYOUT_RULE, ORNAMENT_RULE, without_signs
from besttake.text.spoken.tidy import tidy
from besttake.text.spoken.words import word_rules

__all__ = ["has_number_rules", "readings", "spoken_form", "unsaid_signs"]

_WORD_START = regex.compile(rf"(?V1)[\w--{JOINED}]")
# Arabic writes its article and one-letter particles as part of the next word.
_WORD_END = regex.compile(rf"(?V1r)[\w--{JOINED}](?<!\b(?:[وبلف]|[وب]?ال))")


def has_number_rules(language: str) -> bool:
    """Whether digits become words. In other languages they reach the engine as written."""
    return bool(load_language(language).rulesets)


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
    stretches = [*_read(text, language)[0]]
    return in_devanagari(stretches) if language == "hi" and transliterate else stretches


def unsaid_signs(text: str, language: str) -> str:
    """The signs that carry meaning but are not in the spoken form, for want of a word. Each comes once."""
    return "".join(dict.fromkeys(_read(text, language)[1]))


@lru_cache(maxsize=64)
def _read(text: str, language: str) -> tuple[Sequence[Reading], str]:
    table = load_language(language)
    text = lower_shouting(plain_signs(tidy(without_latex(text, table.space))), table)
    stretches: list[Reading] = []
    done = 0
    for start, end, reading in sorted(_apply_rules(text, table)):
        stretches += [(text[done:start],), reading] if start > done else [reading]
        done = end
    stretches.append((text[done:],))
    unsaid = ""
    for index, reading in enumerate(stretches):
        if signs := without_signs(reading[0], not table.rulesets)[1]:
            stretches[index] = tuple(without_signs(way, not table.rulesets)[0] for way in reading)
            unsaid += signs
    return stretches, unsaid


def _run_together(left: str, right: str) -> bool:
    return bool(_WORD_END.match(left) and _WORD_START.match(right))


def _apply_rules(text: str, language: Language) -> list[tuple[int, int, Reading]]:
    found: list[tuple[int, int, Reading]] = []
    unread = text
    cues = {"": True}
    for rule in _rules(language):
        if rule.cue not in cues:
            cues[rule.cue] = bool(compiled(rule.cue).search(text))
        if not cues[rule.cue]:
            continue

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
    sign = r"[\p{S}/_]|\p{L}\("
    if not language.rulesets:
        return [*_cued(sign, LAYOUT_RULE), ORNAMENT_RULE]
    return [
        *ADDRESS_RULES,
        *_cued(sign, LAYOUT_RULE, *bracket_rules(language)),
        *_cued(r"\d", *date_rules(language), *CODE_RULES, scientific_rule(language)),
        *ordinal_rules(language),
        *_cued(r"\p{N}", *name_rules(language), *amount_rules(language)),
        *_cued(sign, *lone_unit_rules(language)),
        *roman_rules(language),
        GREEK_RULE,
        *word_rules(language),
        ORNAMENT_RULE,
    ]


def _cued(cue: str, *rules: Rule) -> list[Rule]:
    return [replace(rule, cue=rule.cue or cue) for rule in rules]
