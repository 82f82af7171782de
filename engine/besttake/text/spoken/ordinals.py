"""Rules for ordinals, the numbers of chapters and Roman numerals."""

from besttake.text.languages import Language
from besttake.text.spoken.numbers import find_form, say_number, spell
from besttake.text.spoken.rule import LETTER, NEVER, Rule, RuleMatch, any_of, compiled
from besttake.text.spoken.variants import Variants, fill, union

_ROMAN = r"(?=[IVXLCM])M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLCDM])"
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def ordinal_rules(language: Language) -> list[Rule]:
    suffix = rf"(?P<suffix>{any_of(language.ordinal_suffixes)})(?!{LETTER}|\d)"
    digits = rf"(?<!\d|\d[.,])(?P<digits>\d{{1,6}}|\d{{1,3}}[{language.group_separators.strip() or ' '}]000)"
    cue = rf"(?:\b|(?=\p{{Han}}))(?i:{any_of(language.numeral_cues | language.numbered)}) ?"
    dotted = language.dotted_ordinals
    return [
        Rule(digits + suffix, _suffixed),
        Rule(r"(?<!\d|\d[.,])" + language.patterns.get("ordinal", NEVER), _ordinal),
        Rule(rf"(?<!{LETTER})(?P<roman>{language.patterns.get('roman_ordinal', NEVER)}){suffix}", _suffixed),
        Rule(r"(?<!\d|\d[.,])(?P<digits>\d{1,3})\.(?![\d.])" if dotted else NEVER, _dotted),
        Rule(rf"0(?<={cue}0)0?[1-9]\d?(?!\d|[.,:/-]\d)|^0[1-9](?=$|[.:)](?: \D|$)| [-–—] \D)", _padded),
    ]


def roman_rules(language: Language) -> list[Rule]:
    stop = r"\.?" if language.dotted_ordinals else ""
    return [
        Rule(rf"(?<!{LETTER}|[\d.'])(?P<roman>{_ROMAN})(?!{LETTER}|\d|'(?!s\b)|[.-]{LETTER}){stop}", _roman)
    ]


def roman_value(roman: str) -> int:
    values = [_VALUES[letter] for letter in roman]
    return sum(
        -value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)
    )


def _suffixed(match: RuleMatch) -> Variants:
    number = (
        roman_value(match["roman"]) if match["roman"] else int("".join(filter(str.isdigit, match["digits"])))
    )
    form, _, ending = match.language.ordinal_suffixes[match["suffix"]].partition(" ")
    stem, _, added = ending.partition(">")
    variants = spell(number, form, match.language)
    if ending:
        variants = tuple(compiled(f"(?:{stem})$").sub(added, variant, count=1) for variant in variants)
    return union(variants, (match[0],) if match["roman"] else ())


def _ordinal(match: RuleMatch) -> Variants:
    return spell(int(match["digits"]), "ordinal", match.language)


def _padded(match: RuleMatch) -> Variants:
    """The zeros of `Chapter 07` or `07. The Ford` only line the number up with others."""
    language = match.language
    return union(
        say_number(match[0].lstrip("0"), language, match.before, match.after), say_number(match[0], language)
    )


def _dotted(match: RuleMatch) -> Variants:
    language, digits = match.language, match["digits"]
    form = find_form(digits, language, match.before, "." + match.after)["form"]
    ordinals = spell(int(digits), form if form.startswith("ordinal") else "ordinal", language)
    if form.startswith("ordinal"):
        return match.with_full_stop(ordinals)
    # With no article or month to go by, the stop most likely ends a sentence.
    if not match.after or match.before[-1:].strip() or not compiled(r"(?r)^|\p{L} ").match(match.before):
        return ()
    return fill("{0}.", union(say_number(digits, language), ordinals))


def _roman(match: RuleMatch) -> Variants:
    language, roman = match.language, match["roman"]
    stop = match[0].removeprefix(roman)
    found = compiled(rf"(?r){LETTER}+ |第").match(match.before)
    cue = found[0].strip() if found else ""
    number = roman_value(roman)
    cardinal = fill("{0}" + stop, spell(number, "cardinal", language))
    small = set(roman) <= set("IVX")
    # Alone, I may be the pronoun and the others initials or labels.
    is_ambiguous = len(roman) == 1 and compiled(r" \p{Ll}" if roman == "I" else r"\. \p{Lu}").match(
        stop + match.after
    )
    if cue.lower() in language.numeral_cues and (small or (len(roman) > 1 and roman[0] != "M")):
        pronoun = is_ambiguous and roman == "I" and cue.islower()
        return union((match[0],), cardinal) if pronoun else union(cardinal, (match[0],))
    if small and cue.title() in language.monarchs | language.queens:
        queen = cue.title() in language.queens
        ordinal = spell(number, "feminine_ordinal" if queen else "ordinal", language)
        phrase = language.phrases.get("first_monarch" if number == 1 else "", language.phrases["monarch"])
        phrase = language.phrases.get("queen", phrase) if queen else phrase
        titled = match.with_full_stop(fill(phrase, ordinal, spell(number, "cardinal", language)))
        return union((match[0],), titled) if is_ambiguous else union(titled, cardinal, (match[0],))
    if small and len(roman) > 1:
        heading = not match.before and match.after in ("", ".")
        plain = heading or (language.bare_numerals and roman in ("II", "III", "VII", "VIII"))
        return union(cardinal, (match[0],)) if plain else union((match[0],), cardinal)
    return ()
