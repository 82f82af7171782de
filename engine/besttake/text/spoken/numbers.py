"""Spell out a number, in the grammatical form that its context needs."""

from functools import lru_cache

from besttake.text.languages import Language
from besttake.text.languages.cldr import speller
from besttake.text.spoken.characters import normalise_unicode
from besttake.text.spoken.rule import NEVER, applies, compiled
from besttake.text.spoken.variants import Variants, concatenate, fill, parse_variants, union

_MAX_DIGITS = 15
_MAX_UNGROUPED_DIGITS = 9  # more, without separators, is a telephone or serial number
_QUARTERS = {"25": "1/4", "5": "1/2", "75": "3/4"}


def number_pattern(language: Language) -> str:
    """Matches an unsigned number with the language's separators."""
    point = rf"[{language.decimal_separators}]\d++"
    return rf"(?:(?<!\d)(?:{_grouped(language)}|\d++)(?:{point})?|(?<![^\s(\p{{Sc}}\p{{Sm}}-])\.\d++)"


def _grouped(language: Language) -> str:
    western = "|".join(
        rf"[1-9]\d{{0,2}}(?:[{separator}]\d{{3}})++" for separator in language.group_separators
    )
    return rf"(?:{western}|[1-9]\d?(?:,\d\d){{1,6}},\d{{3}})(?!\d)"


def split_number(written: str, language: Language) -> tuple[str, str]:
    """The digits before and after the decimal separator."""
    match = compiled(rf"({_grouped(language)}|\d*)\D?(\d*)").fullmatch(written)
    assert match, written
    return "".join(filter(str.isdigit, match[1])), match[2]


def plain_number(written: str, language: Language) -> str:
    """The number without grouping, and with a decimal point."""
    return ".".join(split_number(written, language)).rstrip(".")


def is_plural(written: str, language: Language) -> bool:
    return not compiled(language.patterns["singular"]).fullmatch(plain_number(written, language))


def say_number(
    written: str, language: Language, before: str = "", after: str = "", counts: bool = False
) -> Variants:
    """Reads anything that `number_pattern` matches. A number that `counts` a unit is never a year."""
    whole, decimals = split_number(written, language)
    if decimals:
        return _say_decimal(whole, decimals, language)
    plain = whole == written
    if len(whole) > _MAX_DIGITS:
        return say_digits(whole, language)
    cardinal = spell(int(whole), "cardinal", language)
    entry = find_form(written, language, before, after)
    serial = len(whole) > _MAX_UNGROUPED_DIGITS and not (counts or _is_amount(whole, language, after))
    if plain and (serial or (whole[0] == "0" and len(whole) > 2)):
        return union(say_digits(whole, language), cardinal if whole[0] != "0" else ())
    if counts and entry["form"] in ("year", "cardinal"):
        entry = {**entry, "form": "before_unit" if "before_unit" in language.rulesets else "cardinal"}
    chosen = spell(int(whole), entry["form"], language)
    return union(
        say_digits(whole, language) if whole[0] == "0" and entry["form"] == "cardinal" else (),
        fill(entry.get("say", "{0}"), chosen),
        cardinal,
        spell(int(whole), "year", language) if len(whole) == 4 and (plain or whole.endswith("00")) else (),
        say_digits(whole, language) if plain and len(whole) > 2 else (),
        _in_magnitudes(whole, language),
    )


def _is_amount(digits: str, language: Language, after: str) -> bool:
    """Whether a long number is round, or has what it counts after it."""
    return digits.endswith("000000") or bool(compiled(language.patterns.get("counted", NEVER)).match(after))


def _in_magnitudes(whole: str, language: Language) -> Variants:
    """A round number as people shorten it: 1,500,000 as one point five million."""
    variants: Variants = ()
    for zeros, name in language.magnitudes.items():
        head, decimals = whole[: -int(zeros)], whole[-int(zeros) :].rstrip("0")
        if 1 <= len(head) <= 3 and 1 <= len(decimals) <= 2:
            variants += concatenate(
                language.space, _say_decimal(head, decimals, language), parse_variants(name)
            )
    return variants


def find_form(written: str, language: Language, before: str, after: str) -> dict[str, str]:
    """The first of the language's `forms` that fits the number and its neighbours."""
    for entry in language.forms:
        if compiled(entry.get("number", ".*")).fullmatch(written) and applies(entry, before, after):
            return dict(entry)
    return {"form": "cardinal"}


def say_digits(digits: str, language: Language) -> Variants:
    names = [spell(int(digit), "digit", language)[0] for digit in digits]
    zeros = spell(0, "digit", language) + parse_variants(language.phrases.get("zero", ""))
    said = ([zero if name == zeros[0] else name for name in names] for zero in zeros if zero)
    return union(tuple(map(language.space.join, said)))


def say_version(written: str, language: Language) -> Variants:
    """A version such as `3.11.7`: whole numbers with the word for a point between them."""
    numbers = [say_number(piece, language)[0] for piece in written.split(".") if piece]
    return tuple(
        f"{language.space}{dot}{language.space}".join(numbers)
        for dot in parse_variants(language.phrases["point"])
    )


def _say_decimal(whole: str, decimals: str, language: Language) -> Variants:
    tail = say_digits(decimals, language)
    if len(decimals) <= max(language.whole_decimals, 2) and int(decimals):
        zeros = [say_digits("0", language)] * (len(decimals) - len(decimals.lstrip("0")))
        as_number = concatenate(language.space, *zeros, spell(int(decimals), "digit", language))
        if language.whole_decimals:
            tail = union(as_number, tail)
        elif language.space:
            tail = union(tail, as_number)
    if decimals.endswith("0") and int(decimals[:_MAX_DIGITS]):
        tail = union(tail, say_digits(decimals.rstrip("0"), language))
    if len(whole) > _MAX_DIGITS or whole in ("", "0"):
        head = say_digits(whole or "0", language)
    else:
        head = spell(int(whole), "cardinal", language)
    bare = fill(language.phrases["decimal"], ("",), tail) if whole in ("", "0") else ()
    named = named_fraction(whole, _QUARTERS.get(decimals.rstrip("0"), ""), language)
    return union(
        _in_tenths(whole, decimals, language), fill(language.phrases["decimal"], head, tail), bare, named
    )


def _in_tenths(whole: str, decimals: str, language: Language) -> Variants:
    """A decimal as so many tenths or hundredths, in a language that says it so."""
    phrase = language.phrases.get(f"decimal_{len(decimals)}")
    if not phrase or len(whole) > _MAX_DIGITS:
        return ()
    parts = (spell(int(digits or "0"), "feminine", language) for digits in (whole, decimals))
    return tuple(apply_repairs(variant, language) for variant in fill(phrase, *parts))


def named_fraction(whole: str, parts: str, language: Language) -> Variants:
    """The language's own words, if any, for a whole number and a fraction such as `1/2`."""
    keys = (parts,) if whole in ("", "0") else (f"{whole} {parts}", f"n {parts}")
    entry = next((language.fractions[key] for key in keys if key in language.fractions), None)
    if entry is None or len(whole) > _MAX_DIGITS:
        return ()
    number = int(whole or "0")
    return fill(entry, spell(number, "cardinal", language), spell(number + 1, "cardinal", language))


@lru_cache(maxsize=4096)
def spell(number: int, form: str, language: Language) -> Variants:
    """A whole number in one of the forms under the language's `rulesets`, or else as a cardinal."""
    if form == "digits":
        return say_digits(str(number), language)
    rulesets = language.rulesets.get(form) or language.rulesets["cardinal"]
    variants = union(*(_by_ruleset(number, ruleset, language) for ruleset in rulesets.split("|")))
    if not variants:
        return spell(number, "digits" if form == "cardinal" else "cardinal", language)
    for pattern, replacement in language.variants:
        variants = union(variants, tuple(compiled(pattern).sub(replacement, variant) for variant in variants))
    return variants


def apply_repairs(words: str, language: Language) -> str:
    """Correct what CLDR's rule sets get wrong, by the language's `repairs`."""
    for pattern, replacement in language.repairs:
        words = compiled(pattern).sub(replacement, words)
    return words


def _by_ruleset(number: int, ruleset: str, language: Language) -> Variants:
    """Spells by a CLDR rule set, or by one of two that CLDR lacks: `digits` and `hundreds`."""
    if ruleset == "digits":
        return say_digits(str(number), language)
    if ruleset == "hundreds":
        if not 1100 <= number < 2000:
            return ()
        hundreds, rest = divmod(number, 100)
        head = fill(language.phrases["hundreds"], spell(hundreds, "cardinal", language))
        return concatenate(language.space, head, spell(rest, "cardinal", language)) if rest else head
    from unicode_rbnf.engine import RbnfError

    try:
        words = speller(language.code).format_number(number, ruleset_names=[f"spellout-{ruleset}"]).text
    except (RbnfError, RecursionError):
        return ()
    # Past its largest number a rule set gives nothing, or digits.
    return (
        (apply_repairs(normalise_unicode(words), language),)
        if words and not compiled(r"[\d#]").search(words)
        else ()
    )
