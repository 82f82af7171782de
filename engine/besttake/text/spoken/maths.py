"""Rules for maths in running text: operators, exponents, subscripts, functions and Greek letters."""

from besttake.text.languages import Language
from besttake.text.spoken.rule import LETTER, Rule, RuleMatch, compiled
from besttake.text.spoken.variants import Variants, parse_variants

_GREEK = "αβγδεζηθικλμνξοπρστυφχψω"
_VARIABLE = rf"(?<!{LETTER}|['.-])[\p{{Latin}}\p{{Greek}}](?!{LETTER}|')"
_LOWER = rf"(?=[\p{{Ll}}--[aà]]){_VARIABLE}"
_OPERAND = rf"(?:\d|{_VARIABLE})"
_LEFT, _RIGHT = rf"(?:{_OPERAND}|[)²³])", rf"(?:{_OPERAND}|[(√])"
_BRACKETED = r"(?:[^()]|\([^()]{0,60}\)){1,60}"
_RELATION = "[=<>≤≥≈≠]"
_TERMS = r"(?:[^\p{L}.,;:]|[.,]\d|(?<!\p{L})\p{L}(?!\p{L})){0,30}"
_ONE_LETTER = rf"\p{{L}}(?!{LETTER})"
_NO_UNIT = rf"{_VARIABLE}(?<!\d ?.)"  # after a number, the m of m/s is a unit

# What is typed, and the sign that it stands for, under a character that the text must hold.
_TYPED = {
    "<": (
        (r"(?<![<=-])(?:<->|<=>)(?![>=])", "↔"),
        (r"(?<![<=])<=(?![=>])", "≤"),
        (rf"(?<={_OPERAND} ?)<<(?= ?{_OPERAND})", "≪"),
    ),
    ">": (
        (r"(?<![>=])>=(?!=)", "≥"),
        (r"(?<![<-])--?>(?!>)", "→"),
        (r"(?<![<=])==?>(?!>)", "⇒"),
        (rf"(?<={_OPERAND} ?)>>(?= ?{_OPERAND})", "≫"),
    ),
    "=": ((r"(?<=[\w)] ?)!=(?!=)", "≠"), (r"(?<=[\w)] ?)==(?= ?[\w(-])", "=")),
    r"\+": ((r"\+/?[-−](?= ?\d)", "±"),),
    "[*·]": (
        (rf"(?<={_OPERAND})\*\*(?=-?\d)", "^"),
        (rf"(?<={_LEFT})[*·](?={_RIGHT})|(?<={_LEFT} )\*(?= {_RIGHT})", "×"),
        (rf"(?<={_VARIABLE} )·(?= {_RIGHT})|(?<=\d )·(?= 10[\^⁻⁰¹²³⁴-⁹])", "×"),
    ),
    r"[\^_]": (
        (r"(?<=[\^_])\{([^{}]{1,60})\}", r"(\1)"),
        (rf"(?<=[\w)]\^)(?!T(?!{LETTER}))[-−]?(?:\d+[.,]\d+|\d*{LETTER}+)", r"(\g<0>)"),
        (r"(?<=[\^_]\([^()]{0,20})-", "−"),
        (r"(?<=\^)\((−?\d+)\)", r"\1"),
        (r"(?<=\d ?[kcmμn]?m|/[kcm]?[ms])\^2(?!\d)", "²"),
        (r"(?<=\d ?[kcmμn]?m|/[kcm]?m)\^3(?!\d)", "³"),
    ),
    r"\b\p{L}-\d| - ": (
        (rf"(?<=(?=[ijkmnptx]){_VARIABLE})-(?=\d(?![\w-]))|(?<={_LOWER} )-(?= (?:\d|{_LOWER}))", "−"),
        (rf"(?<=\d )-(?= {_LOWER}(?! \p{{L}}))", "−"),
    ),
    # In an equation, a hyphen or a slash next to a variable is an operator.
    _RELATION: (
        (rf"-(?<={_RELATION}{_TERMS}-)(?<!\d[ eE]?-(?= ?\d)|{_RELATION} ?-(?=\d))(?= ?[\d(])", "−"),
        (rf"-(?<={_RELATION}{_TERMS}-)(?= ?{_ONE_LETTER})", "−"),
        (rf"-(?<={_LEFT} ?-)(?= ?{_ONE_LETTER}{_TERMS}=)", "−"),
        (rf"/(?<={_NO_UNIT} ?/)(?= ?{_VARIABLE}{_TERMS}{_RELATION})", "∕"),
        (rf"/(?<={_RELATION}{_TERMS}/)(?<={_NO_UNIT} ?/)(?= ?{_RIGHT})", "∕"),
    ),
    "/": (
        (rf"(?<={_NO_UNIT})/(?=\d)|(?<=[)²³])/(?=[\d(])", "∕"),
        (rf"(?<=(?<![\w.,\p{{Sc}}])1)/(?=√|(?![hsdlLgm]){_VARIABLE})", "∕"),
    ),
}


def normalise_operators(text: str) -> str:
    """Replace typed operators with their symbols where the context is maths: `<=`, `n-1`, `a*b`."""
    for prefilter, replacements in _TYPED.items():
        for pattern, sign in replacements if compiled(prefilter).search(text) else ():
            text = compiled(pattern).sub(sign, text)
    return text


def bracket_rules(language: Language) -> list[Rule]:
    """These come before the rules for numbers, which then read what the brackets hold."""
    phrases = language.phrases
    return [
        *_enclosing(r"\^", phrases["power"]),
        *_enclosing("_", phrases.get("subscript", "_ {0}")),
        *_enclosing(rf"(?<={_VARIABLE}(?<!\d.))", phrases.get("argument", "({0})")),
        Rule(rf"(?<=[\w)])\^[T*](?!{LETTER})", _transpose_or_star),
        Rule(rf"(?<={_VARIABLE}(?<!_.))_(?=[\p{{Latin}}\p{{Greek}}\d])", _subscript),
    ]


def _enclosing(opener: str, entry: str) -> list[Rule]:
    """Rules that read a pair of brackets as the words on either side of a phrase's `{0}`."""
    halves = [variant.partition("{0}") for variant in parse_variants(entry)]
    before, after = (tuple(half[side].strip() for half in halves) for side in (0, 2))

    def opening(match: RuleMatch) -> Variants:
        return before if compiled(rf"{_BRACKETED}\)").match(match.text, match.raw.end()) else ()

    return [
        Rule(rf"\)(?<={opener}\({_BRACKETED}\))", lambda match: after),
        Rule(rf"{opener}\(", opening),
    ]


def _transpose_or_star(match: RuleMatch) -> Variants:
    return parse_variants(match.language.phrases.get(f"power_{match[0][1]}", match[0]))


def _subscript(match: RuleMatch) -> Variants:
    """People say `x i`, and need the word only for a subscript of several terms."""
    return (
        "",
        *(
            variant.format("").strip()
            for variant in parse_variants(match.language.phrases.get("subscript", ""))
        ),
    )


def _greek_letter(match: RuleMatch) -> Variants:
    names = match.language.greek_letters.split()
    return (*parse_variants(names[_GREEK.index(match[0].lower())]), match[0]) if names else ()


# Next to another, a Greek letter is part of a Greek word.
GREEK_RULE = Rule(rf"(?<!\p{{Greek}})[{_GREEK}{_GREEK.upper()}](?![\p{{Greek}}\p{{M}}])", _greek_letter)
