"""The names of units and currencies, from the language's table or else from CLDR.

Names are returned in the syntax of a table's entry, such as `meter/meters|metre/metres`.
"""

from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import lru_cache

import regex

from besttake.text.languages import Language, shared_symbols
from besttake.text.languages.cldr import locale_data
from besttake.text.spoken.variants import parse_variants

_NEGATIVE_POWER = regex.compile(r"[ ·⋅]([^ ·⋅/]+)⁻(?:¹|([²³]))")
_SIGNIFICANT_DIGITS = 7  # no plural rule looks further

_Forms = Mapping[str, str]  # plural category -> name


def unit_symbols(language: Language) -> list[str]:
    symbols = {**shared_symbols()["units"], **language.unit_symbols, **language.units}
    return [symbol for symbol in symbols if symbol not in language.spelt_units]


def denominator_symbols(language: Language) -> list[str]:
    symbols = [*unit_symbols(language), *shared_symbols()["denominators"]]
    symbols += language.denominators
    return [symbol for symbol in symbols if symbol[0].isalpha() and "/" not in symbol]


def currency_symbols(language: Language) -> list[str]:
    return [*{**shared_symbols()["currencies"], **language.currency_symbols, **language.currencies}]


@lru_cache(maxsize=1024)
def unit_entry(symbol: str, count: str, language: Language) -> str:
    """A unit's names. `count` is the number that they agree with, in digits with a decimal point."""
    symbol = _NEGATIVE_POWER.sub(r"/\1\2", symbol)
    if symbol in language.units:
        return language.units[symbol]
    if unit := _cldr_unit(symbol, language):
        forms = _unit_forms(unit, language)
        if not any("/" in name for name in forms.values()) or "/" not in symbol:
            return _entry(forms, count, language)
    numerator, slash, denominator = symbol.rpartition("/")
    if slash:
        per = per_phrase(denominator, language)
        return _each_name(
            unit_entry(numerator, count, language), lambda name: _into_phrase(per, name, language)
        )
    base, power = symbol[:-1], symbol[-1]
    if power in "²³" and _cldr_unit(base, language).startswith("length"):
        return _area_or_volume(base, power, count, language)
    if power in "²³":
        word = parse_variants(language.phrases.get("power_2" if power == "²" else "power_3", power))[0]
        return _each_name(unit_entry(base, count, language), lambda name: name + language.space + word)
    return symbol


def is_length_name(word: str, language: Language) -> bool:
    """Whether it is a unit of length, written out."""
    patterns = locale_data(language.code)["unit_patterns"]
    names = {
        pattern.replace("{0}", "").strip().casefold()
        for unit in patterns
        if unit.startswith("length-") and not unit.endswith("point")
        for pattern in patterns[unit].get("long", {}).values()
    }
    return bool(names & {word.casefold(), word.casefold().replace("metre", "meter")})


def per_phrase(denominator: str, language: Language) -> str:
    """`{0} per second`, for a unit's symbol or for any word."""
    data = locale_data(language.code)
    patterns = data["unit_patterns"].get(_cldr_unit(denominator, language), {}).get("long", {})
    if "/" not in (phrase := patterns.get("per", "/")):
        return _plain(phrase, language)
    name = (
        denominator and parse_variants(unit_entry(denominator, "1", language))[0].replace("{0}", "").strip()
    )
    phrase = data["compound_unit_patterns"]["per"]["long"]["compound"]
    return _plain(phrase.replace("{1}", name), language)


@lru_cache(maxsize=1024)
def currency_entries(symbol: str, count: str, language: Language) -> list[str]:
    """The currency's entry, then that of its hundredth part if the language's table has one."""
    if symbol in language.currencies:
        return [*language.currencies[symbol]]
    forms = _currency_forms(
        language.currency_symbols.get(symbol) or shared_symbols()["currencies"][symbol], language
    )
    if symbol == "$":
        # The sign does not say whose dollar it is. Where the country comes last, it can be left out.
        dollars = " ".join(_currency_forms("CAD", language).values()).split()
        if forms["other"].split()[0] in dollars:
            forms = {key: name.split()[0] for key, name in forms.items()}
    entry = _entry(forms, count, language)
    # People leave out the country, which comes first in some languages and last in others.
    short = [word for name in parse_variants(entry) for word in (name.split()[0], name.split()[-1])]
    return ["|".join([entry, *short])]


def _currency_forms(iso: str, language: Language) -> _Forms:
    data = locale_data(language.code)
    return data["currency_names_plural"].get(iso) or {"other": data["currency_names"].get(iso, iso)}


def _cldr_unit(symbol: str, language: Language) -> str:
    shared = shared_symbols()
    tables = (language.unit_symbols, language.denominators, shared["units"], shared["denominators"])
    return next((table[symbol] for table in tables if symbol in table), "")


def _unit_forms(unit: str, language: Language) -> _Forms:
    data = locale_data(language.code)
    prefix, _, unit = unit.rpartition(" ")
    lengths = data["unit_patterns"][unit]
    patterns = lengths.get("long") or lengths["short"]
    # A form without the number, such as a dual, would be said after it all the same.
    forms = {
        key: name for key, name in patterns.items() if key == "other" or (key != "per" and "{0}" in name)
    }
    if all(name.startswith("{0}") for name in forms.values()):
        forms = {key: name.removeprefix("{0}").strip() for key, name in forms.items()}
    # Some languages write the sign even in the long form, but do have a name for it.
    if not any(map(str.isalpha, forms["other"])):
        forms = {"other": data["unit_display_names"].get(unit, {}).get("long", forms["other"])}
    if prefix:
        joined = data["compound_unit_patterns"][prefix]["long"]["prefix"]
        forms = {key: joined.format(name.lower() if len(name) > 2 else name) for key, name in forms.items()}
    return forms


def _area_or_volume(length: str, power: str, count: str, language: Language) -> str:
    """The names of a squared or cubed length, derived from the metre's, since CLDR has only some."""
    meters, lengths = (_unit_forms(_cldr_unit(symbol, language), language) for symbol in ("m", length))

    def rename(key: str, name: str) -> str:
        meter, other = (forms.get(key, forms["other"]).lower() for forms in (meters, lengths))
        return name.replace(meter, other) if meter in name else f"{other} {power}"

    forms = _unit_forms(_cldr_unit(f"m{power}", language), language)
    return _entry({key: rename(key, name) for key, name in forms.items()}, count, language)


def _form(forms: _Forms, count: str, language: Language) -> str:
    whole, _, decimals = count.partition(".")
    short = whole if len(whole) <= _SIGNIFICANT_DIGITS else "1" + whole[-_SIGNIFICANT_DIGITS:]
    rule = locale_data(language.code).get("plural_form")
    category = rule(Decimal(f"{short or 0}.{decimals[:_SIGNIFICANT_DIGITS]}")) if rule else "other"
    return forms.get(category) or forms["other"]


def _entry(forms: _Forms, count: str, language: Language) -> str:
    one, many = (_plain(_form(forms, each, language), language) for each in ("1", count))
    return "|".join([f"{one}/{many}", *(_plain(name, language) for name in forms.values())])


def _plain(name: str, language: Language) -> str:
    """A slash in CLDR's name is not a word, so it becomes a sign that flags the line."""
    return language.space.join(name.replace("/", " ∕ ").replace("’", "'").split())


def _each_name(entry: str, change: Callable[[str], str]) -> str:
    return regex.sub(r"[^|/]+", lambda name: change(name[0]), entry)


def _into_phrase(phrase: str, name: str, language: Language) -> str:
    """Puts a name in a phrase. If the phrase has words before it, the number goes after those."""
    numbered = phrase.startswith("{0}") or "{0}" in name
    return phrase.replace("{0}", name if numbered else f"{{0}}{language.space}{name}")
