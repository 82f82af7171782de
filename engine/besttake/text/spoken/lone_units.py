"""Rules for units and currencies that have no number of their own: `in mg/dL`, `tokens/s`, `paid in €`."""

from besttake.text.languages import Language
from besttake.text.spoken.amounts import MANY, WORD_END, compound_unit
from besttake.text.spoken.reading import Reading, in_turn, ways
from besttake.text.spoken.rule import LETTER, TAKEN, Place, Rule, any_of, compiled
from besttake.text.spoken.units import (
    currency_entries,
    currency_symbols,
    denominator_symbols,
    per_phrase,
    unit_entry,
    unit_symbols,
)


def lone_unit_rules(language: Language) -> list[Rule]:
    signs = (sign for sign in currency_symbols(language) if compiled(r"\p{Sc}").search(sign))
    units = any_of(symbol for symbol in unit_symbols(language) if symbol[0].isalpha())
    return [
        Rule(
            rf"(?<!{LETTER}|{TAKEN})(?=\p{{L}}+/){compound_unit(units, language)}(?<=/.+){WORD_END}",
            _bare_rate,
            "/",
        ),
        Rule(rf"/(?P<per>{LETTER}++[²³]?)(?![\d/])", _rate),
        Rule(rf"(?<={TAKEN}) ?/ ?(?={TAKEN})", _between_amounts),
        Rule(rf"(?:(?<!{LETTER})|(?!{LETTER})){any_of(signs)}", _currency_name),
    ]


def _bare_rate(place: Place) -> Reading:
    names = ways(unit_entry(place[0], MANY, place.language), plural=True)
    # Between two single letters the slash is more likely maths or shorthand.
    is_unit = len(place[0]) > len("a/b") or place[0] == "m/s"
    return (*(name.replace("{0}", "") for name in names), place[0]) if is_unit else ()


def _rate(place: Place) -> Reading:
    """A slash as `per`: after an amount with a unit, or between anything counted and a unit."""
    language, per = place.language, place["per"]
    counted = compiled(r"(?r)\d ?\p{L}+(?: \p{L}+)?|\p{L}{2}s|\p{Han}").match(place.before)
    if not (_ends_in_measure(place) or (counted and per.rstrip("²³") in denominator_symbols(language))):
        return ()
    return (
        _per_word(per, language),
        *in_turn(language.space, ways(language.phrases.get("slash", "")), (per,)),
    )


def _between_amounts(place: Place) -> Reading:
    """A slash that made no fraction or date: `4.5/5`, `6 l/100 km`. In a name or a list it stays a pause."""
    if not compiled(r"[\d.,]++(?!/)").match(place.after):
        return ()
    language = place.language
    if _ends_in_measure(place):
        return (_per_word("", language), "")
    if not compiled(r"(?r)(?<![\p{Latin}\d/.,-])[\d.,]++").match(place.before):
        return ()
    # The two numbers are already read, so only a word that stands between them will do.
    over = ways(language.phrases["over"])[0]
    between = compiled(r"\{0\}(.*)\{1\}").fullmatch(over)
    return (between[1] if between else "∕", "")


def _ends_in_measure(place: Place) -> bool:
    units = any_of([*unit_symbols(place.language), *currency_symbols(place.language)])
    return bool(compiled(rf"(?r)\d ?{units}[²³]?(?:/\p{{L}}+)?|\p{{Sc}}[\d.,]+").match(place.before))


def _per_word(denominator: str, language: Language) -> str:
    return language.space + per_phrase(denominator, language).replace("{0}", "").strip()


def _currency_name(place: Place) -> Reading:
    return ways(currency_entries(place[0], MANY, place.language)[0], plural=True)
