"""Rules for quantities: signs, ranges, units, money, fractions and powers."""

import unicodedata

from besttake.text.languages import Language
from besttake.text.spoken.numbers import (
    apply_repairs,
    is_plural,
    named_fraction,
    number_pattern,
    plain_number,
    say_number,
    spell,
    split_number,
)
from besttake.text.spoken.rule import CONSUMED, LETTER, NEVER, Rule, RuleMatch, any_of, compiled
from besttake.text.spoken.units import (
    currency_entries,
    currency_symbols,
    denominator_symbols,
    is_length_name,
    unit_entry,
    unit_symbols,
)
from besttake.text.spoken.variants import Variants, concatenate, fill, parse_variants, union

# After a letter or digit a dash is a hyphen, as in GPT-3.
_SIGN = rf"(?P<minus>(?<!{LETTER}|[\d)\]%°{CONSUMED}–—-])[-−]|(?<![^ (])–)?"
WORD_END = rf"(?!(?<={LETTER})(?:{LETTER}|[\d{CONSUMED}]|['-]{LETTER}))"
PLURAL_COUNT = "1000000"  # the count that a name agrees with when it follows no plain number
_UNIT_STOP = r"(?:(?<=ft|lbs?|oz|min|hrs?|sec|tb?sp)\.(?= \p{Ll}))?"
_FRACTION = r"(?:(?P<whole>\d{1,3}) )?(?P<parts>\d{1,4}/\d{1,4})(?![\d/]|[.,]\d)"
_DENOMINATORS = {*range(2, 11), 16, 32, 100, 1000}


def amount_rules(language: Language) -> list[Rule]:
    number = number_pattern(language)
    numbers = rf"(?P<first>{number})(?:(?:[-–~]| [–~] )(?P<second>{number})(?![-–]\d| ?=))?"
    scale = rf"(?: ?(?P<scale>{any_of(language.scales)}){WORD_END})?"
    currency = rf"(?P<currency>{any_of(currency_symbols(language))})"
    # `Euro 2024` is no amount: a currency's name only follows its number.
    names = {sign for sign, entries in language.currencies.items() if sign in parse_variants(entries[0])}
    signs = [sign for sign in currency_symbols(language) if sign not in names]
    # In `5 € 10 €` each sign belongs to the number before it.
    detached = rf"(?<!{LETTER}|\d|\d (?=\p{{Sc}} ))"
    # Arabic joins its particles to what follows, as in `و$7`.
    leading = rf"(?:{detached}|(?<=\p{{Arabic}})(?=\p{{Sc}}))(?P<currency>{any_of(signs)})"
    unit = unit_pattern(language)
    patterns = language.patterns
    return [
        Rule(r"\^[-−+]?\d++", _power),
        Rule(rf"(?<![\d/]|\d[.,]|\p{{Latin}}-?){_SIGN}{_FRACTION}{unit}", _fraction, r"\d/\d"),
        Rule(rf"{_SIGN}(?:(?<!\d)(?P<whole>\d{{1,6}}) ?)?(?P<parts>[¼-¾⅐-⅞]){unit}", _fraction, r"[¼-¾⅐-⅞]"),
        Rule(rf"{_SIGN}{leading} ?(?P<inner_minus>[-−])?{numbers}{scale}", _money, currency),
        Rule(rf"{_SIGN}{numbers}{scale}(?:,[-–]+)? ?{currency}{WORD_END}", _money, currency),
        Rule(rf"{_SIGN}(?<!\d ?)(?P<unit>[%‰]) ?{numbers}(?! ?[%‰])", read_quantity, r"[%‰] ?\d"),
        Rule(rf"{_SIGN}{numbers}(?P<scale>{patterns.get('short_scale', NEVER)}){WORD_END}", _scaled),
        Rule(rf"{_SIGN}{numbers} (?P<noun>{patterns.get('plural_noun', NEVER)}){WORD_END}", _before_noun),
        Rule(rf"{_SIGN}{numbers}{unit}", read_quantity),
        Rule(r"⁻?[⁰¹²³⁴-⁹]++", _power),
        Rule(
            rf"(?<={CONSUMED})(?:[-–~]| [–~] )(?={CONSUMED})(?!{CONSUMED}+ ?=)",
            lambda match: _between(language),
        ),
    ]


def scientific_rule(language: Language) -> Rule:
    mantissa = rf"(?<!{LETTER}|\d|\d[.,])(?P<first>\d(?:[{language.decimal_separators}]\d++)?)"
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


def _between(language: Language) -> Variants:
    # A score or a code has the same dash, but no word for it.
    return (*parse_variants(language.phrases["to"]), "")


def _signed(match: RuleMatch, variants: Variants) -> Variants:
    return (
        fill(match.language.phrases["minus"], variants)
        if match["minus"] or match["inner_minus"]
        else variants
    )


def _say_range(match: RuleMatch, unit: str | None = None) -> Variants:
    """The matched number or range, inflected for its unit or, without one, for the words around it."""
    language = match.language
    before, after = (match.before, match.after) if unit is None else ("", language.space + unit)

    def say(group: str) -> Variants:
        return say_number(match[group], language, before, after, unit is not None or bool(match["minus"]))

    # Each end takes the form of the whole, as in `1990-1995年`.
    if match["second"]:
        return concatenate(language.space, say("first"), _between(language), say("second"))
    return say("first")


def _last_count(match: RuleMatch) -> str:
    """The number that a unit's name agrees with."""
    return plain_number(match["second"] or match["first"], match.language)


def _say_with_unit(match: RuleMatch, entry: str) -> Variants:
    """The matched number or range with a unit. An entry with `{0}` says where the number goes."""
    language = match.language
    plural = is_plural(match["second"] or match["first"], language)
    if match["hyphen"] or compiled(f"(?r){language.patterns.get('attributive', NEVER)}").match(match.before):
        plural = False
    name = parse_variants(entry)[0].rpartition("{0}")[2]
    return _with_unit(_say_range(match, name.strip()), entry, plural, language)


def _with_unit(amount: Variants, entry: str, plural: bool, language: Language) -> Variants:
    if "{0}" in entry:
        return fill(entry, amount, plural=plural)
    names = parse_variants(entry, plural)
    if not any(_is_noun(variant, language) for variant in amount):
        return concatenate(language.space, amount, names)

    def join(variant: str) -> Variants:
        if not _is_noun(variant, language):
            return concatenate(language.space, (variant,), names)
        return tuple(
            apply_repairs(words, language) for words in fill(language.phrases["of"], (variant,), names)
        )

    return union(*map(join, amount))


def _is_noun(amount: str, language: Language) -> bool:
    """Whether a number ends in a noun, which needs a word to link it to what it counts: `un million de`."""
    return bool(compiled(language.patterns.get("noun_number", NEVER)).search(amount))


def _before_noun(match: RuleMatch) -> Variants:
    if not any(_is_noun(variant, match.language) for variant in _say_range(match)):
        return ()
    return _signed(match, _say_with_unit(match, match["noun"]))


def _scaled(match: RuleMatch) -> Variants:
    return _signed(match, _say_with_unit(match, match.language.scales[match["scale"].strip()]))


def read_quantity(match: RuleMatch) -> Variants:
    unit = match["unit"]
    if not unit:
        return _signed(match, _say_range(match))
    variants = _say_with_unit(match, unit_entry(unit, _last_count(match), match.language))
    # A recogniser may write `five km`.
    variants = union(variants, _say_with_unit(match, unit) if unit.isalpha() else ())
    return match.with_full_stop(_signed(match, union(variants, _with_centimeters(match))))


def _with_centimeters(match: RuleMatch) -> Variants:
    """A length as a height is said: `1,80 m` as `un mètre quatre-vingts`."""
    language = match.language
    whole, decimals = split_number(match["first"], language)
    if match["unit"] != "m" or match["second"] or whole in ("", "0") or len(decimals) not in (1, 2):
        return ()
    meters = _say_count(whole, unit_entry("m", whole, language), language)
    return concatenate(language.space, meters, say_number(decimals.ljust(2, "0"), language))


def _money(match: RuleMatch) -> Variants:
    language = match.language
    count = PLURAL_COUNT if match["scale"] else _last_count(match)
    name, *hundredth = currency_entries(match["currency"], count, language)
    if match["scale"]:
        amount = _say_with_unit(match, language.scales[match["scale"]])
        return _signed(match, _with_unit(amount, name, True, language))
    variants = _say_with_unit(match, name)
    whole, cents = split_number(match["first"], language)
    if len(cents) == 2 and not match["second"]:
        name = currency_entries(match["currency"], whole, language)[0]
        variants = union(_with_cents(whole or "0", cents, name, hundredth, language), variants)
    return match.with_full_stop(_signed(match, variants))


def _say_count(digits: str, entry: str, language: Language) -> Variants:
    amount = say_number(digits, language, after=language.space + parse_variants(entry)[0], counts=True)
    return _with_unit(amount, entry, is_plural(digits, language), language)


def _with_cents(whole: str, cents: str, name: str, hundredth: list[str], language: Language) -> Variants:
    if cents == "00":
        return _say_count(whole, name, language)
    if not hundredth:
        phrase = language.phrases.get("bare_cents") if whole != "0" else None
        return fill(phrase, _say_count(whole, name, language), say_number(cents, language)) if phrase else ()
    minor = _say_count(cents.lstrip("0"), hundredth[0], language)
    if whole == "0":
        return minor
    bare = say_number(whole, language, counts=True)[:1], spell(int(cents), "cardinal", language)[:1]
    return fill(language.phrases["money"], _say_count(whole, name, language), minor, *bare)


def _fraction(match: RuleMatch) -> Variants:
    language, phrases = match.language, match.language.phrases
    top, bottom = unicodedata.normalize("NFKC", match["parts"]).replace("⁄", "/").split("/")
    variants = fill(phrases["over"], say_number(top, language), say_number(bottom, language))
    if _is_pair(match):
        return union(concatenate(" ", *(say_number(part, language) for part in (top, bottom))), variants)
    usual = int(bottom) in _DENOMINATORS or compiled(language.patterns.get("fraction", NEVER)).fullmatch(
        f"{top}/{bottom}"
    )
    proper = 0 < int(top) < int(bottom) and usual and bottom[0] != "0"
    if proper and "fraction" in phrases:
        parts = spell(int(top), "numerator", language), spell(int(bottom), "denominator", language)
        variants = union(fill(phrases["fraction"], *parts, plural=top != "1"), variants)
    variants = union(named_fraction("", f"{top}/{bottom}", language), variants)
    if match["whole"]:
        whole = say_number(match["whole"], language)
        mixed = fill(phrases["mixed"], whole, variants) if proper else concatenate(" ", whole, variants)
        variants = union(named_fraction(match["whole"], f"{top}/{bottom}", language), mixed)
    if match["unit"]:
        entry = unit_entry(match["unit"], "1.5", language)
        variants = _with_unit(variants, entry, bool(match["whole"]) or int(top) > int(bottom), language)
    return _signed(match, variants)


def _is_pair(match: RuleMatch) -> bool:
    """Whether the slash only separates two numbers, as in `24/7` or `2019/20`."""
    pattern = compiled(match.language.patterns.get("pair", NEVER))
    return not match["whole"] and bool(pattern.match(match.text, match.raw.start("parts")))


def _power(match: RuleMatch) -> Variants:
    exponent = unicodedata.normalize("NFKC", match[0]).lstrip("^+")
    if (
        not compiled(rf"(?r)[\d)]|(?<!{LETTER}){LETTER}{{1,2}}").match(match.before)
        and match[0][0] not in "^⁻"
        and not (match[0] in ("²", "³") and _follows_length(match))
    ):
        return ("", *say_number(exponent, match.language))  # a footnote marker
    return _to_the_power(exponent, match.language)


def _follows_length(match: RuleMatch) -> bool:
    word = compiled(rf"(?r){LETTER}+").match(match.before)
    return bool(word) and is_length_name(word[0], match.language)


def _scientific(match: RuleMatch) -> Variants:
    language, exponent = match.language, match["exponent"]
    parts = (
        say_number(match["first"], language),
        _to_the_power(exponent, language),
        _exponent(exponent, language),
    )
    variants = fill(language.phrases["scientific"], *parts)
    if match["unit"]:
        variants = _with_unit(variants, unit_entry(match["unit"], PLURAL_COUNT, language), True, language)
    return _signed(match, variants)


def _exponent(written: str, language: Language) -> Variants:
    number = say_number(written.lstrip("-−"), language)
    return number if written.isdigit() else fill(language.phrases["minus"], number)


def _to_the_power(exponent: str, language: Language) -> Variants:
    phrases = language.phrases
    power = fill(phrases["power"], _exponent(exponent, language))
    return union(
        parse_variants(phrases[f"power_{exponent}"]) if f"power_{exponent}" in phrases else (), power
    )
