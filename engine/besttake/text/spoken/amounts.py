"""Rules for quantities: signs, ranges, units, money, fractions and powers."""

import unicodedata

from besttake.text.languages import Language
from besttake.text.spoken.numbers import (
    is_plural,
    named_fraction,
    number_pattern,
    plain_number,
    repair,
    say_number,
    spell,
    split_number,
)
from besttake.text.spoken.reading import Reading, either, fill, in_turn, ways
from besttake.text.spoken.rule import LETTER, NEVER, TAKEN, Place, Rule, any_of, compiled
from besttake.text.spoken.units import (
    currency_entries,
    currency_symbols,
    denominator_symbols,
    is_length_name,
    unit_entry,
    unit_symbols,
)

# After a letter or digit a dash is a hyphen, as in GPT-3.
_SIGN = rf"(?P<minus>(?<!{LETTER}|[\d)\]%°{TAKEN}–—-])[-−]|(?<![^ (])–)?"
WORD_END = rf"(?!(?<={LETTER})(?:{LETTER}|[\d{TAKEN}]|['-]{LETTER}))"
MANY = "1000000"  # the count that a name agrees with when it follows no plain number
_UNIT_STOP = r"(?:(?<=ft|lbs?|oz|min|hrs?|sec|tb?sp)\.(?= \p{Ll}))?"
_FRACTION = r"(?:(?P<whole>\d{1,3}) )?(?P<parts>\d{1,4}/\d{1,4})(?![\d/]|[.,]\d)"
_DENOMINATORS = {*range(2, 11), 16, 32, 100, 1000}


def amount_rules(language: Language) -> list[Rule]:
    number = number_pattern(language)
    numbers = rf"(?P<first>{number})(?:(?:[-–~]| [–~] )(?P<second>{number})(?![-–]\d| ?=))?"
    scale = rf"(?: ?(?P<scale>{any_of(language.scales)}){WORD_END})?"
    currency = rf"(?P<currency>{any_of(currency_symbols(language))})"
    # `Euro 2024` is no amount: a currency's name only follows its number.
    names = {sign for sign, entries in language.currencies.items() if sign in ways(entries[0])}
    signs = [sign for sign in currency_symbols(language) if sign not in names]
    # In `5 € 10 €` each sign belongs to the number before it.
    apart = rf"(?<!{LETTER}|\d|\d (?=\p{{Sc}} ))"
    # Arabic joins its particles to what follows, as in `و$7`.
    leading = rf"(?:{apart}|(?<=\p{{Arabic}})(?=\p{{Sc}}))(?P<currency>{any_of(signs)})"
    unit = unit_pattern(language)
    patterns = language.patterns
    return [
        Rule(r"\^[-−+]?\d++", _power),
        Rule(rf"(?<![\d/]|\d[.,]|\p{{Latin}}-?){_SIGN}{_FRACTION}{unit}", _fraction, r"\d/\d"),
        Rule(rf"{_SIGN}(?:(?<!\d)(?P<whole>\d{{1,6}}) ?)?(?P<parts>[¼-¾⅐-⅞]){unit}", _fraction, r"[¼-¾⅐-⅞]"),
        Rule(rf"{_SIGN}{leading} ?(?P<owed>[-−])?{numbers}{scale}", _money, currency),
        Rule(rf"{_SIGN}{numbers}{scale}(?:,[-–]+)? ?{currency}{WORD_END}", _money, currency),
        Rule(rf"{_SIGN}(?<!\d ?)(?P<unit>[%‰]) ?{numbers}(?! ?[%‰])", read_quantity, r"[%‰] ?\d"),
        Rule(rf"{_SIGN}{numbers}(?P<scale>{patterns.get('short_scale', NEVER)}){WORD_END}", _scaled),
        Rule(rf"{_SIGN}{numbers} (?P<noun>{patterns.get('plural_noun', NEVER)}){WORD_END}", _of_noun),
        Rule(rf"{_SIGN}{numbers}{unit}", read_quantity),
        Rule(r"⁻?[⁰¹²³⁴-⁹]++", _power),
        Rule(rf"(?<={TAKEN})(?:[-–~]| [–~] )(?={TAKEN})(?!{TAKEN}+ ?=)", lambda place: _between(language)),
    ]


def scientific_rule(language: Language) -> Rule:
    mantissa = rf"(?<!{LETTER}|\d|\d[.,])(?P<first>\d(?:[{language.decimal_marks}]\d++)?)"
    exponent = r"(?:e|E(?=[-−+]))\+?(?P<exponent>[-−]?\d{1,3})"
    return Rule(
        rf"{_SIGN}{mantissa}{exponent}(?!{LETTER}|\d|-\w){unit_pattern(language)}", _scientific, r"\d[eE]"
    )


def unit_pattern(language: Language) -> str:
    units = any_of(unit_symbols(language))
    # `10-km` and `100-m` are measures, but `4-L` is more likely a label.
    joined = rf"(?P<hyphen>-)(?={LETTER}{{2}}|m)(?P<unit>{units})(?!{LETTER}|\d)"
    return rf"(?: ?(?P<unit>{compound_unit(units, language)}){WORD_END}{_UNIT_STOP}|{joined})?"


def compound_unit(units: str, language: Language) -> str:
    """A unit, and those that it is divided by: `mg/kg`, `m s⁻¹`."""
    per = any_of(denominator_symbols(language))
    return rf"{units}(?:(?<=m)[²³])?(?:/{per}[²³]?(?!{LETTER})|[ ·⋅]{per}⁻[¹²³]){{0,2}}"


def _between(language: Language) -> Reading:
    # A score or a code has the same dash, but no word for it.
    return (*ways(language.phrases["to"]), "")


def _signed(place: Place, reading: Reading) -> Reading:
    return fill(place.language.phrases["minus"], reading) if place["minus"] or place["owed"] else reading


def _numbers(place: Place, unit: str | None = None) -> Reading:
    """The number or range, in the form that the name of its unit calls for, or else its neighbours."""
    language = place.language
    before, after = (place.before, place.after) if unit is None else ("", language.space + unit)

    def say(group: str) -> Reading:
        return say_number(place[group], language, before, after, unit is not None or bool(place["minus"]))

    # Each end takes the form of the whole, as in `1990-1995年`.
    if place["second"]:
        return in_turn(language.space, say("first"), _between(language), say("second"))
    return say("first")


def _last_count(place: Place) -> str:
    """The number that a unit's name agrees with."""
    return plain_number(place["second"] or place["first"], place.language)


def _counted(place: Place, entry: str) -> Reading:
    """The place's numbers with a unit. An entry with `{0}` says where the number goes."""
    language = place.language
    plural = is_plural(place["second"] or place["first"], language)
    if place["hyphen"] or compiled(f"(?r){language.patterns.get('attributive', NEVER)}").match(place.before):
        plural = False
    name = ways(entry)[0].rpartition("{0}")[2]
    return _with_unit(_numbers(place, name.strip()), entry, plural, language)


def _with_unit(amount: Reading, entry: str, plural: bool, language: Language) -> Reading:
    if "{0}" in entry:
        return fill(entry, amount, plural=plural)
    names = ways(entry, plural)
    if not any(_is_noun(way, language) for way in amount):
        return in_turn(language.space, amount, names)

    def join(way: str) -> Reading:
        if not _is_noun(way, language):
            return in_turn(language.space, (way,), names)
        return tuple(repair(words, language) for words in fill(language.phrases["of"], (way,), names))

    return either(*map(join, amount))


def _is_noun(amount: str, language: Language) -> bool:
    """Whether a number ends in a noun, which needs a word to link it to what it counts: `un million de`."""
    return bool(compiled(language.patterns.get("noun_number", NEVER)).search(amount))


def _of_noun(place: Place) -> Reading:
    if not any(_is_noun(way, place.language) for way in _numbers(place)):
        return ()
    return _signed(place, _counted(place, place["noun"]))


def _scaled(place: Place) -> Reading:
    return _signed(place, _counted(place, place.language.scales[place["scale"].strip()]))


def read_quantity(place: Place) -> Reading:
    unit = place["unit"]
    if not unit:
        return _signed(place, _numbers(place))
    reading = _counted(place, unit_entry(unit, _last_count(place), place.language))
    # A recogniser may write `five km`.
    reading = either(reading, _counted(place, unit) if unit.isalpha() else ())
    return place.keeping_stop(_signed(place, either(reading, _with_centimeters(place))))


def _with_centimeters(place: Place) -> Reading:
    """A length as a height is said: `1,80 m` as `un mètre quatre-vingts`."""
    language = place.language
    whole, decimals = split_number(place["first"], language)
    if place["unit"] != "m" or place["second"] or whole in ("", "0") or len(decimals) not in (1, 2):
        return ()
    meters = _count(whole, unit_entry("m", whole, language), language)
    return in_turn(language.space, meters, say_number(decimals.ljust(2, "0"), language))


def _money(place: Place) -> Reading:
    language = place.language
    count = MANY if place["scale"] else _last_count(place)
    name, *hundredth = currency_entries(place["currency"], count, language)
    if place["scale"]:
        amount = _counted(place, language.scales[place["scale"]])
        return _signed(place, _with_unit(amount, name, True, language))
    reading = _counted(place, name)
    whole, cents = split_number(place["first"], language)
    if len(cents) == 2 and not place["second"]:
        name = currency_entries(place["currency"], whole, language)[0]
        reading = either(_with_cents(whole or "0", cents, name, hundredth, language), reading)
    return place.keeping_stop(_signed(place, reading))


def _count(digits: str, entry: str, language: Language) -> Reading:
    amount = say_number(digits, language, after=language.space + ways(entry)[0], counts=True)
    return _with_unit(amount, entry, is_plural(digits, language), language)


def _with_cents(whole: str, cents: str, name: str, hundredth: list[str], language: Language) -> Reading:
    if cents == "00":
        return _count(whole, name, language)
    if not hundredth:
        phrase = language.phrases.get("bare_cents") if whole != "0" else None
        return fill(phrase, _count(whole, name, language), say_number(cents, language)) if phrase else ()
    minor = _count(cents.lstrip("0"), hundredth[0], language)
    if whole == "0":
        return minor
    bare = say_number(whole, language, counts=True)[:1], spell(int(cents), "cardinal", language)[:1]
    return fill(language.phrases["money"], _count(whole, name, language), minor, *bare)


def _fraction(place: Place) -> Reading:
    language, phrases = place.language, place.language.phrases
    top, bottom = unicodedata.normalize("NFKC", place["parts"]).replace("⁄", "/").split("/")
    reading = fill(phrases["over"], say_number(top, language), say_number(bottom, language))
    if _is_pair(place):
        return either(in_turn(" ", *(say_number(part, language) for part in (top, bottom))), reading)
    usual = int(bottom) in _DENOMINATORS or compiled(language.patterns.get("fraction", NEVER)).fullmatch(
        f"{top}/{bottom}"
    )
    proper = 0 < int(top) < int(bottom) and usual and bottom[0] != "0"
    if proper and "fraction" in phrases:
        parts = spell(int(top), "numerator", language), spell(int(bottom), "denominator", language)
        reading = either(fill(phrases["fraction"], *parts, plural=top != "1"), reading)
    reading = either(named_fraction("", f"{top}/{bottom}", language), reading)
    if place["whole"]:
        whole = say_number(place["whole"], language)
        mixed = fill(phrases["mixed"], whole, reading) if proper else in_turn(" ", whole, reading)
        reading = either(named_fraction(place["whole"], f"{top}/{bottom}", language), mixed)
    if place["unit"]:
        entry = unit_entry(place["unit"], "1.5", language)
        reading = _with_unit(reading, entry, bool(place["whole"]) or int(top) > int(bottom), language)
    return _signed(place, reading)


def _is_pair(place: Place) -> bool:
    """Whether the slash only parts two numbers, as in `24/7` or `2019/20`."""
    pattern = compiled(place.language.patterns.get("pair", NEVER))
    return not place["whole"] and bool(pattern.match(place.text, place.match.start("parts")))


def _power(place: Place) -> Reading:
    exponent = unicodedata.normalize("NFKC", place[0]).lstrip("^+")
    if (
        not compiled(rf"(?r)[\d)]|(?<!{LETTER}){LETTER}{{1,2}}").match(place.before)
        and place[0][0] not in "^⁻"
        and not (place[0] in ("²", "³") and _follows_length(place))
    ):
        return ("", *say_number(exponent, place.language))  # the mark of a footnote
    return _raised(exponent, place.language)


def _follows_length(place: Place) -> bool:
    word = compiled(rf"(?r){LETTER}+").match(place.before)
    return bool(word) and is_length_name(word[0], place.language)


def _scientific(place: Place) -> Reading:
    language, exponent = place.language, place["exponent"]
    parts = say_number(place["first"], language), _raised(exponent, language), _exponent(exponent, language)
    reading = fill(language.phrases["scientific"], *parts)
    if place["unit"]:
        reading = _with_unit(reading, unit_entry(place["unit"], MANY, language), True, language)
    return _signed(place, reading)


def _exponent(written: str, language: Language) -> Reading:
    number = say_number(written.lstrip("-−"), language)
    return number if written.isdigit() else fill(language.phrases["minus"], number)


def _raised(exponent: str, language: Language) -> Reading:
    phrases = language.phrases
    power = fill(phrases["power"], _exponent(exponent, language))
    return either(ways(phrases[f"power_{exponent}"]) if f"power_{exponent}" in phrases else (), power)
