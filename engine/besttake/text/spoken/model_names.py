"""Rules for the numbers in names such as Llama-2-13B, V100s and word2vec, which are no amounts."""

from besttake.text.languages import Language
from besttake.text.spoken.amounts import read_quantity, unit_pattern
from besttake.text.spoken.numbers import number_pattern, repair, say_number, say_version
from besttake.text.spoken.reading import Reading, either, fill, in_turn, ways
from besttake.text.spoken.rule import LETTER, NEVER, TAKEN, Place, Rule, any_of
from besttake.text.spoken.units import currency_symbols

# What comes before a number in a name such as V100 or Llama-2-13B.
_NAME = rf"(?<![\w{TAKEN}--\p{{Han}}])\p{{Latin}}(?:[\p{{Latin}}\d-]|\.\d){{0,30}}"


def name_rules(language: Language) -> list[Rule]:
    # In a name one letter is a size, as in OPT-125m, and no unit.
    unit = rf"(?:(?! ?{LETTER}(?!{LETTER})){unit_pattern(language)})?"
    lead = r"(?P<lead>(?:\d++(?:\.\d++)?-(?=\d))*+)"
    no_money = rf"(?<!\b{any_of(currency_symbols(language))})"
    in_name = rf"{no_money}{lead}(?P<first>{number_pattern(language)})(?:(?P<plural>s)\b|{unit})"
    return [
        Rule(rf"{language.patterns.get('label', NEVER)}{in_name}", _in_name, r"\d-\d"),
        Rule(r"(?<=[a-z]{2})2(?=[A-Za-z][a-z]{2})|(?<=\b[BCEPS])2(?=[BCEPT]\b)", _two_for_to, r"2\p{L}"),
        # Years are a range even after a word, as in `pre-1914-18`.
        Rule(rf"(?=\d)(?<![\d.]|\d{{4}}-)(?<={_NAME})(?!\d{{4}}[-–]\d){in_name}", _in_name, r"\p{Latin}-?\d"),
        Rule(rf"(?=\d)(?<=\p{{Lu}}\p{{L}}+ )(?=\d[\d.]*-[\d.]+[Bb]\b){in_name}", _in_name, r"\d[Bb]"),
    ]


def _in_name(place: Place) -> Reading:
    """The numbers in a name count nothing, so the word after them has no say in their form."""
    language = place.language

    def say(written: str) -> Reading:
        reading = say_number(written, language)
        return (
            either(say_version(written, language), reading)
            if "." in written and language.decimal_marks[0] == ","
            else reading
        )

    last = read_quantity(place) if place["unit"] else say(place["first"])
    if place["plural"]:
        last = either(_plurals(last, language), in_turn(" ", last, ("s",)), last)
    return in_turn("-", *map(say, place["lead"].split("-")[:-1]), last)


def _plurals(reading: Reading, language: Language) -> Reading:
    """Only English lets the ending be heard: `V one hundreds`."""
    if "plural" not in language.phrases:
        return reading
    parts = (way.rpartition(" ") for way in fill(language.phrases["plural"], reading))
    return tuple(head + space + repair(word, language) for head, space, word in parts)


def _two_for_to(place: Place) -> Reading:
    """The 2 of word2vec and B2B is the English word `to`, whatever the language."""
    return either(
        ways(place.language.phrases.get("english_to", "to")), ("to", "two"), say_number("2", place.language)
    )
