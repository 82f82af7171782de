"""Rules for units and currencies that have no number of their own: `in mg/dL`, `tokens/s`, `paid in €`."""

from besttake.text.languages import Language
from besttake.text.spoken.amounts import PLURAL_COUNT, WORD_END, compound_unit
from besttake.text.spoken.rule import CONSUMED, LETTER, Rule, RuleMatch, any_of, compiled
from besttake.text.spoken.units import (
    currency_entries,
    currency_symbols,
    denominator_symbols,
    per_phrase,
    unit_entry,
    unit_symbols,
)
from besttake.text.spoken.variants import Variants, concatenate, parse_variants


def lone_unit_rules(language: Language) -> list[Rule]:
    signs = (sign for sign in currency_symbols(language) if compiled(r"\p{Sc}").search(sign))
    units = any_of(symbol for symbol in unit_symbols(language) if symbol[0].isalpha())
    return [
        Rule(
            rf"(?<!{LETTER}|{CONSUMED})(?=\p{{L}}+/){compound_unit(units, language)}(?<=/.+){WORD_END}",
            _bare_rate,
            "/",
        ),
        Rule(rf"/(?P<per>{LETTER}++[²³]?)(?![\d/])", _rate),
        Rule(rf"(?<={CONSUMED}) ?/ ?(?={CONSUMED})", _between_amounts),
        Rule(rf"(?:(?<!{LETTER})|(?!{LETTER})){any_of(signs)}", _currency_name),
    ]


def _bare_rate(match: RuleMatch) -> Variants:
    names = parse_variants(unit_entry(match[0], PLURAL_COUNT, match.language), plural=True)
    # Between two single letters the slash is more likely maths or shorthand.
    is_unit = len(match[0]) > len("a/b") or match[0] == "m/s"
    return (*(name.replace("{0}", "") for name in names), match[0]) if is_unit else ()


def _rate(match: RuleMatch) -> Variants:
    """A slash as `per`: after an amount with a unit, or between anything counted and a unit."""
    language, per = match.language, match["per"]
    counted = compiled(r"(?r)\d ?\p{L}+(?: \p{L}+)?|\p{L}{2}s|\p{Han}").match(match.before)
    if not (_ends_in_measure(match) or (counted and per.rstrip("²³") in denominator_symbols(language))):
        return ()
    return (
        _per_word(per, language),
        *concatenate(language.space, parse_variants(language.phrases.get("slash", "")), (per,)),
    )


def _between_amounts(match: RuleMatch) -> Variants:
    """A slash that made no fraction or date: `4.5/5`, `6 l/100 km`. In a name or a list it stays a pause."""
    if not compiled(r"[\d.,]++(?!/)").match(match.after):
        return ()
    language = match.language
    if _ends_in_measure(match):
        return (_per_word("", language), "")
    if not compiled(r"(?r)(?<![\p{Latin}\d/.,-])[\d.,]++").match(match.before):
        return ()
    # The two numbers are already read, so only a word that stands between them will do.
    over = parse_variants(language.phrases["over"])[0]
    between = compiled(r"\{0\}(.*)\{1\}").fullmatch(over)
    return (between[1] if between else "∕", "")


def _ends_in_measure(match: RuleMatch) -> bool:
    units = any_of([*unit_symbols(match.language), *currency_symbols(match.language)])
    return bool(compiled(rf"(?r)\d ?{units}[²³]?(?:/\p{{L}}+)?|\p{{Sc}}[\d.,]+").match(match.before))


def _per_word(denominator: str, language: Language) -> str:
    return language.space + per_phrase(denominator, language).replace("{0}", "").strip()


def _currency_name(match: RuleMatch) -> Variants:
    return parse_variants(currency_entries(match[0], PLURAL_COUNT, match.language)[0], plural=True)
