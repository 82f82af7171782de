"""What is known of each language: a TOML table beside this file, read on first use.

A table that names no rule set for cardinals only adds to `defaults.toml` and to what CLDR has.

In a table, `a|b` lists acceptable variants, of which the first is spoken; `one/many` gives a
singular and a plural; `{0}` and `{1}` stand for numbers in words; a list of words is one spaced string.
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from besttake.errors import InputError
from besttake.text.languages.cldr import can_spell, default_table


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    space: str = " "  # what stands between words

    titles: frozenset[str] = frozenset()  # their full stop never ends a sentence
    abbreviations: frozenset[str] = frozenset()  # their full stop ends one only before an opener
    openers: frozenset[str] = frozenset()  # words that have a capital only at the start of a sentence
    dotted_ordinals: bool = False

    decimal_separators: str = "."
    group_separators: str = ","
    whole_decimals: int = 0  # up to this many decimals are spoken as one number
    month_first: bool = False
    months: Sequence[str] = ()
    numeral_cues: frozenset[str] = frozenset()  # words that a Roman numeral may follow
    numbered: frozenset[str] = frozenset()  # further words whose number may be padded with zeros
    bare_numerals: bool = True  # whether II and III are cardinals even with no such word before them
    monarchs: frozenset[str] = frozenset()
    queens: frozenset[str] = frozenset()
    short_words: frozenset[str] = frozenset()  # not acronyms, even in capitals
    acronyms: frozenset[str] = frozenset()  # not words, though they look it

    rulesets: Mapping[str, str] = field(default_factory=dict)  # form of number -> CLDR rule sets
    repairs: Sequence[Sequence[str]] = ()  # pattern and replacement, for what the rule sets get wrong
    variants: Sequence[Sequence[str]] = ()  # pattern and replacement, giving another acceptable variant
    forms: Sequence[Mapping[str, str]] = ()  # the form of a number, by the patterns before and after it
    scores: Sequence[Mapping[str, str]] = ()  # patterns before and after a score or a ratio
    ordinal_suffixes: Mapping[str, str] = field(default_factory=dict)  # suffix -> `form` or `form old>new`
    patterns: Mapping[str, str] = field(default_factory=dict)
    phrases: Mapping[str, str] = field(default_factory=dict)
    fractions: Mapping[str, str] = field(default_factory=dict)
    greek_letters: str = ""  # their names, in order
    spelt_units: frozenset[str] = frozenset()  # symbols that people say as letters
    unit_symbols: Mapping[str, str] = field(default_factory=dict)  # symbol -> CLDR unit
    denominators: Mapping[str, str] = field(default_factory=dict)  # the same, but only after a slash
    currency_symbols: Mapping[str, str] = field(default_factory=dict)  # sign -> ISO 4217 code
    units: Mapping[str, str] = field(default_factory=dict)  # only where CLDR's name is not the usual one
    currencies: Mapping[str, Sequence[str]] = field(default_factory=dict)  # sign -> unit, hundredth
    magnitudes: Mapping[str, str] = field(default_factory=dict)  # count of zeros -> name
    scales: Mapping[str, str] = field(default_factory=dict)  # between an amount and its currency
    address_symbols: Mapping[str, str] = field(default_factory=dict)
    short_forms: Sequence[Mapping[str, str]] = ()  # groups, each with optional `before` and `after`
    compounds: Sequence[Sequence[str]] = ()  # pattern of a word with a shortened end, and the full word
    contractions: Sequence[Sequence[str]] = ()  # pattern, and the longer form that is right too

    folds: Sequence[Sequence[str]] = ()  # pattern and replacement, for spellings that sound alike
    spellings: frozenset[str] = frozenset()  # `a|b` for each word that has several, as `folds` leave them


_WORD_LISTS = {
    name for name, spec in Language.__dataclass_fields__.items() if isinstance(spec.default, frozenset)
}


@cache
def load_language(code: str) -> Language:
    """The language's table, which is empty if CLDR cannot spell its numbers either."""
    table = _read_table(code)
    if "cardinal" not in table.get("rulesets", {}) and can_spell(code):
        defaults = _merged(_read_table("defaults"), default_table(code, shared_symbols()["units"]))
        table = _merged(defaults, table)
    for name in _WORD_LISTS & table.keys():
        table[name] = frozenset(table[name].split())
    return Language(code, **table)


@cache
def shared_symbols() -> Mapping[str, Mapping[str, str]]:
    """The symbols of units and currencies that every language uses."""
    return _read_table("symbols")


def _read_table(name: str) -> dict[str, Any]:
    file = files(__name__).joinpath(f"{name}.toml")
    return tomllib.loads(file.read_text(encoding="utf-8")) if file.is_file() else {}


def _merged(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    table = {**base, **overrides}
    for key in base.keys() & overrides.keys():
        if isinstance(overrides[key], dict):
            table[key] = base[key] | overrides[key]
    if "short_forms" in base and "short_forms" in overrides:
        table["short_forms"] = overrides["short_forms"] + base["short_forms"]
    return table


def language_code(written: str) -> str:
    """The bare language code: `FR`, `fr-CA` and `fr_FR` all give `fr`."""
    if match := re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*", written.strip().lower()):
        return match[1]
    raise InputError(f"{written!r} is not a language code. Give one such as en, fr, de, zh, ar or hi.")
