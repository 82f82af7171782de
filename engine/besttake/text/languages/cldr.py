"""What the Unicode CLDR knows of a language, through Babel and unicode-rbnf. Both load on first use."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import regex

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_CLDR_CODES = {"nb": "no", "tl": "fil"}
_UNSPACED = ("ja", "km", "lo", "my", "th", "yue", "zh")
_NAME = regex.compile(r"[\p{L}\p{M}]+(?:[ '’-][\p{L}\p{M}]+)*")


@cache
def speller(code: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(_CLDR_CODES.get(code, code))


@cache
def locale_data(code: str) -> Mapping[str, Any]:
    from babel.localedata import LocaleDataDict, load

    data: Any = load(_CLDR_CODES.get(code, code))
    return LocaleDataDict(data)  # which follows CLDR's aliases


@cache
def can_spell(code: str) -> bool:
    from unicode_rbnf import RbnfEngine

    known = _CLDR_CODES.get(code, code) in RbnfEngine.get_supported_languages()
    return known and bool(_word_of_rule(code, "IMPROPER_FRACTION"))


def default_table(code: str, units: Mapping[str, str]) -> dict[str, Any]:
    """A language's table, as far as CLDR can fill it. `units` are those whose local symbols are wanted."""
    data = locale_data(code)
    space = "" if code in _UNSPACED else " "
    symbols = data["number_symbols"]["latn"]
    comma = symbols["decimal"] == ","
    point = _word_of_rule(code, "IMPROPER_FRACTION")
    phrases = {
        "decimal": space.join(("{0}", point, "{1}")),
        "point": point,
        "minus": space.join((_word_of_rule(code, "NEGATIVE_NUMBER") or "−", "{0}")),
        "time_0x": space.join(("{0}", speller(code).format_number(0).text, "{1}")),
        "date": _date_phrase(data),
    }
    words = {"&": _name_in(data["list_patterns"]["standard"]["2"])}
    return {
        "space": space,
        # Recognisers write a decimal point in any language.
        "decimal_separators": ",." if comma else ".٫",
        "group_separators": f"{symbols['group'].strip()} " if comma else ",٬",
        "months": [data["months"]["format"]["wide"][month] for month in range(1, 13)],
        "rulesets": _rulesets(code),
        "phrases": phrases,
        "scales": {word: word for word in _scale_words(data)},
        "unit_symbols": _local_units(data, units.values()),
        "currency_symbols": _local_currency(code),
        "short_forms": [{sign: word for sign, word in words.items() if word}],
    }


def _name_in(pattern: str) -> str:
    match = _NAME.search(pattern)
    return match[0] if match else ""


def _word_of_rule(code: str, kind: str) -> str:
    """The word in the rule for decimals or for negative numbers. unicode-rbnf cannot always apply them."""
    from unicode_rbnf.engine import RbnfSpecialRule

    for name, ruleset in speller(code).rulesets.items():
        if name.startswith("spellout") and (rule := ruleset.special_rules.get(RbnfSpecialRule[kind])):
            texts = (getattr(part, key, "") for part in rule.parts for key in ("text", "text_before"))
            if word := _name_in(" ".join(filter(None, texts))):
                return word
    return ""


def _rulesets(code: str) -> dict[str, str]:
    """Gender and case depend on the sentence, so every form is accepted after the one that is spoken."""
    public = [name for name, ruleset in speller(code).rulesets.items() if not ruleset.is_private]
    names = [name.removeprefix("spellout-") for name in public if name.startswith("spellout-")]

    def starting(*prefixes: str) -> str:
        return "|".join(
            name for prefix in prefixes for name in sorted(names, key=len) if name.startswith(prefix)
        )

    def first(*wanted: str) -> str:
        return next((name for name in wanted if name in names), "")

    rulesets = {
        "cardinal": "|".join(filter(None, (first("numbering"), starting("cardinal")))),
        "digit": first("numbering"),
        "before_unit": first("cardinal-masculine"),
        "feminine": first("cardinal-feminine"),
        "year": first("numbering-year"),
        "ordinal": starting("ordinal-masculine", "ordinal"),
        "feminine_ordinal": first("ordinal-feminine"),
    }
    return {form: names for form, names in rulesets.items() if names}


def _date_phrase(data: Mapping[str, Any]) -> str:
    """The long date without its abbreviations: `d 'de' MMMM 'de' y` gives `{0} de {1} de {2}`."""
    pattern = regex.sub(r"'[^']*\.'|(?<=M)[月월]", "", data["date_formats"]["long"].pattern)
    fields = {"d": "{0}", "M": "{1}", "y": "{2}"}
    phrase = regex.sub(
        r"'([^']*)'|([A-Za-z])\2*|\.", lambda match: match[1] or fields.get(match[2], ""), pattern
    )
    return " ".join(phrase.split())


def _scale_words(data: Mapping[str, Any]) -> set[str]:
    """Thousand, million and so on, in every form."""
    formats = data["compact_decimal_formats"]
    patterns = (
        each.pattern
        for length in ("long", "short")
        for by_size in formats[length].values()
        for each in by_size.values()
    )
    names = {_name_in(pattern) for pattern in patterns if pattern.startswith("0")}
    return {name for name in names if len(name) > 1 or (name and not name.isascii() and name == name.upper())}


def _local_units(data: Mapping[str, Any], units: Iterable[str]) -> dict[str, str]:
    """Symbols in the language's own script. Those of one letter are too often something else."""
    symbols = {}
    for unit in units:
        pattern = data["unit_patterns"].get(unit, {}).get("short", {}).get("other", "")
        symbol = pattern.removeprefix("{0}").strip()
        if regex.fullmatch(r"[\p{Cyrillic}\p{Greek}/²³]{2,5}", symbol) and "μ" not in symbol:
            symbols[symbol] = unit
    return symbols


def _local_currency(code: str) -> dict[str, str]:
    """The sign of the money where the language is most spoken, such as `kr` or `Rp`."""
    from babel.core import get_global, parse_locale
    from babel.numbers import get_territory_currencies

    territory = parse_locale(get_global("likely_subtags").get(code, code))[1] or ""
    symbols = locale_data(code)["currency_symbols"]
    signs = {symbols.get(iso, iso).strip("\u200e\u200f."): iso for iso in get_territory_currencies(territory)}
    return {sign: iso for sign, iso in signs.items() if len(sign) > 1 and sign != iso}
