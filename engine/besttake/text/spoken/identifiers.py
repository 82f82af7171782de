"""Rules for identifiers, which are read piece by piece: URLs, emails, versions and phone numbers."""

import regex

from besttake.text.spoken.numbers import number_pattern, say_digits, say_number, say_version
from besttake.text.spoken.rule import Rule, RuleMatch, compiled
from besttake.text.spoken.variants import Variants, concatenate, parse_variants, union

_NAME = r"[A-Za-z0-9][A-Za-z0-9-]{0,62}+"
_HOST = rf"{_NAME}(?:\.{_NAME}){{1,8}}"
_PATH = r"(?:[/:?][A-Za-z0-9_/.~%?=&#+:\-]*[A-Za-z0-9])?"
_DOMAINS = "com|org|net|edu|gov|io|ai|dev|info|uk|fr|de|cn|eu"
_ADDRESS = (
    rf"(?<![A-Za-z0-9_.+\-])(?:[A-Za-z0-9_.+\-]{{1,64}}+@{_HOST}"
    rf"|(?:https?://|www\.){_NAME}(?:\.{_NAME}){{0,8}}{_PATH}"
    rf"|(?:{_NAME}\.){{1,8}}(?:{_DOMAINS})(?![A-Za-z0-9]){_PATH})"
)
_MIN_TELEPHONE_DIGITS = 7
_TELEPHONE = (
    r"(?<![\d.,\-])(?:\(\d{3}\) ?\d{3}[-. ]\d{4}|(?:1\.)?\d{3}\.\d{3}\.\d{4}(?!\.\d)"
    r"|(?<!\d )\d{3} \d{3} \d{4}"
    r"|(?<!\p{Latin})\d{1,5}(?:-\d{1,8}){2,6}(?![.,]\d)|\d{3}-\d\d(?!00)\d\d|0\d{2,4}-\d{6,8}"
    # An area code starts with a zero, but so may a group of thousands.
    r"|(?<!\d )(?:0[1-9]\d{1,4}(?: ?/ ?|[ \-])|\(0[1-9]\d{0,4}\) ?)\d{2,8}(?:[ \-]\d{2,8}){0,3}(?![.,:]\d)"
    r"|(?P<pairs>0\d(?:\.\d\d){4})|(?<=\+)\d{1,3}(?:[ \-]\d{1,8}){2,5})(?!\d)"
)


def _address(match: RuleMatch) -> Variants:
    language = match.language

    def say(piece: str) -> Variants:
        if piece.isdigit():
            return say_number(piece, language)
        return (piece,) if piece.isalpha() else parse_variants(language.address_symbols.get(piece, piece))

    def read(address: str) -> Variants:
        # Without words for its punctuation, an address is left whole for the engine.
        space = " " if language.address_symbols else ""
        return concatenate(space, *map(say, regex.findall(r"[A-Za-z]+|\d+|.", address)))

    # People leave the scheme out.
    return union(read(regex.sub(r"^https?://", "", match[0])), read(match[0]))


def _version(match: RuleMatch) -> Variants:
    language = match.language
    if compiled(number_pattern(language)).fullmatch(match[0]):
        return ()  # thousands, grouped by full stops
    return say_version(match[0], language)


def _telephone(match: RuleMatch) -> Variants:
    groups = regex.findall(r"\d+", match[0])
    pause = ", " if match.language.space else "，"
    digits = concatenate(pause, *(say_digits(group, match.language) for group in groups))
    numbers = concatenate(pause, *(say_number(group, match.language)[:1] for group in groups))
    if match["pairs"]:
        return union(numbers, digits)
    if sum(map(len, groups)) >= _MIN_TELEPHONE_DIGITS:
        return union(digits, numbers)
    # A count or a formation, such as 1-2-3, is no range.
    return numbers if match[0].count("-") > 1 else ()


ADDRESS_RULES = (Rule(_ADDRESS, _address),)
IDENTIFIER_RULES = (Rule(_TELEPHONE, _telephone), Rule(r"(?<![\d.])\d++(?:\.\d++){2,}+", _version))
