"""Rules for what is read piece by piece: web and mail addresses, versions and telephone numbers."""

import regex

from besttake.text.spoken.numbers import number_pattern, say_digits, say_number, say_version
from besttake.text.spoken.reading import Reading, either, in_turn, ways
from besttake.text.spoken.rule import Place, Rule, compiled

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


def _address(place: Place) -> Reading:
    language = place.language

    def say(piece: str) -> Reading:
        if piece.isdigit():
            return say_number(piece, language)
        return (piece,) if piece.isalpha() else ways(language.address_symbols.get(piece, piece))

    def read(address: str) -> Reading:
        # Without words for its marks, an address is left whole for the engine.
        space = " " if language.address_symbols else ""
        return in_turn(space, *map(say, regex.findall(r"[A-Za-z]+|\d+|.", address)))

    # People leave the scheme out.
    return either(read(regex.sub(r"^https?://", "", place[0])), read(place[0]))


def _version(place: Place) -> Reading:
    language = place.language
    if compiled(number_pattern(language)).fullmatch(place[0]):
        return ()  # thousands, parted by full stops
    return say_version(place[0], language)


def _telephone(place: Place) -> Reading:
    groups = regex.findall(r"\d+", place[0])
    pause = ", " if place.language.space else "，"
    digits = in_turn(pause, *(say_digits(group, place.language) for group in groups))
    numbers = in_turn(pause, *(say_number(group, place.language)[:1] for group in groups))
    if place["pairs"]:
        return either(numbers, digits)
    if sum(map(len, groups)) >= _MIN_TELEPHONE_DIGITS:
        return either(digits, numbers)
    # A count or a formation, such as 1-2-3, is no range.
    return numbers if place[0].count("-") > 1 else ()


ADDRESS_RULES = (Rule(_ADDRESS, _address),)
CODE_RULES = (Rule(_TELEPHONE, _telephone), Rule(r"(?<![\d.])\d++(?:\.\d++){2,}+", _version))
