"""Rules for abbreviations, symbols and contractions."""

from collections.abc import Mapping
from functools import partial

import regex

from besttake.text.languages import Language
from besttake.text.spoken.reading import Reading, either, ways
from besttake.text.spoken.rule import LETTER, Place, Rule, applies

_CONDITIONS = ("before", "after")


def word_rules(language: Language) -> list[Rule]:
    rules = [_table_rule(group) for group in language.short_forms if group]
    rules += [Rule(pattern, partial(_compound, full)) for pattern, full in language.compounds]
    rules += [Rule(pattern, partial(_contraction, longer)) for pattern, longer in language.contractions]
    return rules


def _table_rule(group: Mapping[str, str]) -> Rule:
    """A rule for a group of short forms. A key without a final full stop matches with one too."""
    entries = {key.replace(" ", ""): entry for key, entry in group.items() if key not in _CONDITIONS}
    patterns = []
    for key in sorted(group.keys() - set(_CONDITIONS), key=lambda key: (-len(key), key)):
        pattern = " ?".join(map(regex.escape, key.split(" ")))
        if key[0].isalpha() and len(key) > 1:
            pattern = rf"(?<!{LETTER}|{LETTER}\.){pattern}"
        if key[-1] != "." and key[0].isalpha() and len(key) > 1:
            pattern += rf"(?!{LETTER}|'{LETTER})\.?" if key[-1] != "°" else ""
        elif len(key) > 1 and key[-1] == ".":
            pattern += r"(?![\p{Ll}])"
        patterns.append(pattern)

    def read(place: Place) -> Reading:
        if not applies(group, place.before, place.after):
            return ()
        written = place[0].replace(" ", "")
        reading = ways(entries.get(written) or entries[written[:-1]])
        is_title = written.rstrip(".") in place.language.titles and place.after.strip()
        # The letters themselves are right too, should the other side not have been taken for a short form.
        letters = (place[0],) if written[0].isalpha() else ()
        return either(reading if is_title else place.keeping_stop(reading), letters)

    return Rule("|".join(patterns), read)


def _compound(full: str, place: Place) -> Reading:
    return either(place.keeping_stop((place.match.expand(full),)), (place[0],))


def _contraction(longer: str, place: Place) -> Reading:
    return (place[0], *(place.match.expand(way) for way in ways(longer)))
