"""Rules for ordinals, the numbers of chapters and Roman numerals."""

from besttake.text.languages import Language
from besttake.text.spoken.numbers import find_form, say_number, spell
from besttake.text.spoken.reading import Reading, either, fill
from besttake.text.spoken.rule import LETTER, NEVER, Place, Rule, any_of, compiled

_ROMAN = r"(?=[IVXLCM])M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLCDM])"
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


def ordinal_rules(language: Language) -> list[Rule]:
    suffix = rf"(?P<suffix>{any_of(language.ordinal_suffixes)})(?!{LETTER}|\d)"
    digits = rf"(?<!\d|\d[.,])(?P<digits>\d{{1,6}}|\d{{1,3}}[{language.group_marks.strip() or ' '}]000)"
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


def _suffixed(place: Place) -> Reading:
    number = (
        roman_value(place["roman"]) if place["roman"] else int("".join(filter(str.isdigit, place["digits"])))
    )
    form, _, ending = place.language.ordinal_suffixes[place["suffix"]].partition(" ")
    stem, _, added = ending.partition(">")
    reading = spell(number, form, place.language)
    if ending:
        reading = tuple(compiled(f"(?:{stem})$").sub(added, way, count=1) for way in reading)
    return either(reading, (place[0],) if place["roman"] else ())


def _ordinal(place: Place) -> Reading:
    return spell(int(place["digits"]), "ordinal", place.language)


def _padded(place: Place) -> Reading:
    """The zeros of `Chapter 07` or `07. The Ford` only line the number up with others."""
    language = place.language
    return either(
        say_number(place[0].lstrip("0"), language, place.before, place.after), say_number(place[0], language)
    )


def _dotted(place: Place) -> Reading:
    language, digits = place.language, place["digits"]
    form = find_form(digits, language, place.before, "." + place.after)["form"]
    ordinals = spell(int(digits), form if form.startswith("ordinal") else "ordinal", language)
    if form.startswith("ordinal"):
        return place.keeping_stop(ordinals)
    # With no article or month to go by, the stop most likely ends a sentence.
    if not place.after or place.before[-1:].strip() or not compiled(r"(?r)^|\p{L} ").match(place.before):
        return ()
    return fill("{0}.", either(say_number(digits, language), ordinals))


def _roman(place: Place) -> Reading:
    language, roman = place.language, place["roman"]
    stop = place[0].removeprefix(roman)
    found = compiled(rf"(?r){LETTER}+ |第").match(place.before)
    cue = found[0].strip() if found else ""
    number = roman_value(roman)
    cardinal = fill("{0}" + stop, spell(number, "cardinal", language))
    small = set(roman) <= set("IVX")
    # Alone, I may be the pronoun and the others initials or labels.
    doubtful = len(roman) == 1 and compiled(r" \p{Ll}" if roman == "I" else r"\. \p{Lu}").match(
        stop + place.after
    )
    if cue.lower() in language.numeral_cues and (small or (len(roman) > 1 and roman[0] != "M")):
        pronoun = doubtful and roman == "I" and cue.islower()
        return either((place[0],), cardinal) if pronoun else either(cardinal, (place[0],))
    if small and cue.title() in language.monarchs | language.queens:
        queen = cue.title() in language.queens
        ordinal = spell(number, "feminine_ordinal" if queen else "ordinal", language)
        phrase = language.phrases.get("first_monarch" if number == 1 else "", language.phrases["monarch"])
        phrase = language.phrases.get("queen", phrase) if queen else phrase
        titled = place.keeping_stop(fill(phrase, ordinal, spell(number, "cardinal", language)))
        return either((place[0],), titled) if doubtful else either(titled, cardinal, (place[0],))
    if small and len(roman) > 1:
        heading = not place.before and place.after in ("", ".")
        plain = heading or (language.bare_numerals and roman in ("II", "III", "VII", "VIII"))
        return either(cardinal, (place[0],)) if plain else either((place[0],), cardinal)
    return ()
