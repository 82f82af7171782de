"""Rules for abbreviations, symbols and contractions."""

from collections.abc import Mapping
from functools import partial

import regex

from besttake.text.languages import Language
from besttake.text.spoken.rule import LETTER, Rule, RuleMatch, applies
from besttake.text.spoken.variants import Variants, parse_variants, union

_CONDITIONS = ("before", "after")


def abbreviation_rules(language: Language) -> list[Rule]:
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

    def read(match: RuleMatch) -> Variants:
        if not applies(group, match.before, match.after):
            return ()
        written = match[0].replace(" ", "")
        variants = parse_variants(entries.get(written) or entries[written[:-1]])
        is_title = written.rstrip(".") in match.language.titles and match.after.strip()
        # The letters themselves are right too, should the other side not have been taken for a short form.
        letters = (match[0],) if written[0].isalpha() else ()
        return union(variants if is_title else match.with_full_stop(variants), letters)

    return Rule("|".join(patterns), read)


def _compound(full: str, match: RuleMatch) -> Variants:
    return union(match.with_full_stop((match.raw.expand(full),)), (match[0],))


def _contraction(longer: str, match: RuleMatch) -> Variants:
    return (match[0], *(match.raw.expand(variant) for variant in parse_variants(longer)))
