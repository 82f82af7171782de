"""What is known of each language: a TOML table beside this file, read on first use.

In a table, `a|b` lists readings that are all right, the one to be spoken first; `one/many` gives a
singular and a plural; `{0}` and `{1}` stand for numbers in words; a list of words is one spaced string.
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files

CODES = ("ar", "de", "en", "fr", "hi", "zh")


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    space: str = " "  # what stands between words

    titles: frozenset[str] = frozenset()  # their full stop never ends a sentence
    shortened: frozenset[str] = frozenset()  # their full stop ends one only before an opener
    openers: frozenset[str] = frozenset()  # words that have a capital only at the start of a sentence
    dotted_ordinals: bool = False

    decimal_marks: str = "."
    group_marks: str = ","
    whole_decimals: int = 0  # up to this many decimals are spoken as one number
    month_first: bool = False
    months: Sequence[str] = ()
    numeral_cues: frozenset[str] = frozenset()  # words that a Roman numeral may follow
    monarchs: frozenset[str] = frozenset()
    queens: frozenset[str] = frozenset()
    short_words: frozenset[str] = frozenset()  # not acronyms, even in capitals
    acronyms: frozenset[str] = frozenset()  # not words, though they look it

    rulesets: Mapping[str, str] = field(default_factory=dict)  # form of number -> CLDR rule sets
    repairs: Sequence[Sequence[str]] = ()  # pattern and replacement, for what the rule sets get wrong
    variants: Sequence[Sequence[str]] = ()  # pattern and replacement, giving another right reading
    forms: Sequence[Mapping[str, str]] = ()  # the form of a number, by the patterns before and after it
    ordinal_suffixes: Mapping[str, str] = field(default_factory=dict)  # suffix -> `form` or `form old>new`
    patterns: Mapping[str, str] = field(default_factory=dict)
    phrases: Mapping[str, str] = field(default_factory=dict)
    fractions: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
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
    """The language's table, or an empty one for a language that has none."""
    if code not in CODES:
        return Language(code)
    table = tomllib.loads(files(__name__).joinpath(f"{code}.toml").read_text(encoding="utf-8"))
    for name in _WORD_LISTS & table.keys():
        table[name] = frozenset(table[name].split())
    return Language(code, **table)
