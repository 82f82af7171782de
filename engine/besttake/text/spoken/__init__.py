"""Text normalisation for TTS: turn written text into the words that are spoken.

Regex rules replace numbers, dates, symbols and abbreviations. A rule returns every acceptable variant: "1990"
may be "nineteen ninety" or "one thousand nine hundred ninety". The engine gets the first, and scoring accepts
any. What differs by language is in the tables of `text.languages`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache

import regex

from besttake.text.hinglish.words import in_devanagari
from besttake.text.languages import Language, load_language
from besttake.text.spoken.abbreviations import abbreviation_rules
from besttake.text.spoken.amounts import amount_rules, scientific_rule
from besttake.text.spoken.capitals import lower_shouting
from besttake.text.spoken.characters import LAYOUT_RULE, ORNAMENT_RULE, normalise_unicode, without_signs
from besttake.text.spoken.dates import date_rules
from besttake.text.spoken.identifiers import ADDRESS_RULES, IDENTIFIER_RULES
from besttake.text.spoken.latex import without_latex
from besttake.text.spoken.lone_units import lone_unit_rules
from besttake.text.spoken.maths import GREEK_RULE, bracket_rules, normalise_operators
from besttake.text.spoken.model_names import name_rules
from besttake.text.spoken.ordinals import ordinal_rules, roman_rules
from besttake.text.spoken.rule import CONSUMED, JOINED, Rule, RuleMatch, compiled
from besttake.text.spoken.variants import Variants

__all__ = ["has_number_rules", "spoken_form", "spoken_variants", "unsaid_signs"]

_WORD_START = regex.compile(rf"(?V1)[\w--{JOINED}]")
# Arabic writes its article and one-letter particles as part of the next word.
_WORD_END = regex.compile(rf"(?V1r)[\w--{JOINED}](?<!\b(?:[وبلف]|[وب]?ال))")


def has_number_rules(language: str) -> bool:
    """Whether digits become words. In other languages they reach the engine as written."""
    return bool(load_language(language).rulesets)


def spoken_form(text: str, language: str, transliterate: bool = True) -> str:
    """The text in words, with its case and the punctuation that shapes its prosody."""
    pieces: list[str] = []
    for variants in spoken_variants(text, language, transliterate):
        if not (piece := variants[0]):
            continue
        if pieces and _run_together(pieces[-1], piece):
            pieces.append(" ")
        pieces.append(piece)
    return " ".join("".join(pieces).split())


def spoken_variants(text: str, language: str, transliterate: bool = True) -> list[Variants]:
    """The text as consecutive segments, each with its acceptable variants."""
    segments = [*_normalise(text, language)[0]]
    return in_devanagari(segments) if language == "hi" and transliterate else segments


def unsaid_signs(text: str, language: str) -> str:
    """The meaningful symbols that were dropped because the language has no word for them, each once."""
    return "".join(dict.fromkeys(_normalise(text, language)[1]))


@lru_cache(maxsize=64)
def _normalise(text: str, language: str) -> tuple[Sequence[Variants], str]:
    """The segments' variants, and the symbols that were dropped."""
    table = load_language(language)
    text = lower_shouting(normalise_operators(normalise_unicode(without_latex(text, table.space))), table)
    segments: list[Variants] = []
    done = 0
    for start, end, variants in sorted(_apply_rules(text, table)):
        segments += [(text[done:start],), variants] if start > done else [variants]
        done = end
    segments.append((text[done:],))
    unsaid = ""
    for index, variants in enumerate(segments):
        if signs := without_signs(variants[0], not table.rulesets)[1]:
            segments[index] = tuple(without_signs(variant, not table.rulesets)[0] for variant in variants)
            unsaid += signs
    return segments, unsaid


def _run_together(left: str, right: str) -> bool:
    return bool(_WORD_END.match(left) and _WORD_START.match(right))


def _apply_rules(text: str, language: Language) -> list[tuple[int, int, Variants]]:
    """The start, end and variants of every rule's matches. They never overlap."""
    found: list[tuple[int, int, Variants]] = []
    unread = text
    passed = {"": True}
    for rule in _rules(language):
        if rule.prefilter not in passed:
            passed[rule.prefilter] = bool(compiled(rule.prefilter).search(text))
        if not passed[rule.prefilter]:
            continue

        def consume(match: regex.Match[str], rule: Rule = rule) -> str:
            variants = rule.read(RuleMatch(match, text, language))
            if not variants:
                return match[0]
            found.append((match.start(), match.end(), variants))
            return CONSUMED * len(match[0])

        unread = compiled(rule.pattern).sub(consume, unread)
    return found


@cache
def _rules(language: Language) -> list[Rule]:
    """The rules in order, the most specific first. Each sees only what the earlier ones left."""
    sign = r"[\p{S}/_]|\p{L}\("
    if not language.rulesets:
        return [*_prefiltered(sign, LAYOUT_RULE), ORNAMENT_RULE]
    return [
        *ADDRESS_RULES,
        *_prefiltered(sign, LAYOUT_RULE, *bracket_rules(language)),
        *_prefiltered(r"\d", *date_rules(language), *IDENTIFIER_RULES, scientific_rule(language)),
        *ordinal_rules(language),
        *_prefiltered(r"\p{N}", *name_rules(language), *amount_rules(language)),
        *_prefiltered(sign, *lone_unit_rules(language)),
        *roman_rules(language),
        GREEK_RULE,
        *abbreviation_rules(language),
        ORNAMENT_RULE,
    ]


def _prefiltered(prefilter: str, *rules: Rule) -> list[Rule]:
    return [replace(rule, prefilter=rule.prefilter or prefilter) for rule in rules]
