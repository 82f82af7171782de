"""Rules for the numbers in names such as Llama-2-13B, V100s and word2vec, which are not quantities."""

from besttake.text.languages import Language
from besttake.text.spoken.amounts import read_quantity, unit_pattern
from besttake.text.spoken.numbers import apply_repairs, number_pattern, say_number, say_version
from besttake.text.spoken.rule import CONSUMED, LETTER, NEVER, Rule, RuleMatch, any_of
from besttake.text.spoken.units import currency_symbols
from besttake.text.spoken.variants import Variants, concatenate, fill, parse_variants, union

# What comes before a number in a name such as V100 or Llama-2-13B.
_NAME = rf"(?<![\w{CONSUMED}--\p{{Han}}])\p{{Latin}}(?:[\p{{Latin}}\d-]|\.\d){{0,30}}"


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


def _in_name(match: RuleMatch) -> Variants:
    """The numbers in a name count nothing, so the next word does not inflect them."""
    language = match.language

    def say(written: str) -> Variants:
        variants = say_number(written, language)
        return (
            union(say_version(written, language), variants)
            if "." in written and language.decimal_separators[0] == ","
            else variants
        )

    last = read_quantity(match) if match["unit"] else say(match["first"])
    if match["plural"]:
        last = union(_plurals(last, language), concatenate(" ", last, ("s",)), last)
    return concatenate("-", *map(say, match["lead"].split("-")[:-1]), last)


def _plurals(variants: Variants, language: Language) -> Variants:
    """The plural of a name, which only English pronounces: `V one hundreds`."""
    if "plural" not in language.phrases:
        return variants
    parts = (variant.rpartition(" ") for variant in fill(language.phrases["plural"], variants))
    return tuple(head + space + apply_repairs(word, language) for head, space, word in parts)


def _two_for_to(match: RuleMatch) -> Variants:
    """The 2 of word2vec and B2B is the English word `to`, whatever the language."""
    return union(
        parse_variants(match.language.phrases.get("english_to", "to")),
        ("to", "two"),
        say_number("2", match.language),
    )
