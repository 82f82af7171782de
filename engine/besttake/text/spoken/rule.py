"""A normalisation rule: a pattern, and a function from its match to the spoken variants."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import regex

from besttake.text.languages import Language
from besttake.text.sentences import opens_sentence
from besttake.text.spoken.variants import Variants, fill

CONSUMED = "\ufffc"  # stands for each character that an earlier rule has read
# These scripts put no space beside a number or a foreign word, so their letters do not continue one.
JOINED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = rf"[[\p{{L}}\p{{M}}]--{JOINED}]"
NEVER = "(?!)"

_CONTEXT_CHARS = 40
_ONLY_CLOSERS = regex.compile(r"""[\p{Pe}\p{Pf}\p{Pi}"' ]*$""")


@dataclass(frozen=True)
class RuleMatch:
    """A match with its context. `text` is the whole text, including what earlier rules have consumed."""

    raw: regex.Match[str]
    text: str
    language: Language

    def __getitem__(self, group: str | int) -> str:
        """What a group matched. Empty if it did not take part, or this language's pattern lacks it."""
        known = isinstance(group, int) or group in self.raw.re.groupindex
        return (self.raw[group] or "") if known else ""

    @property
    def before(self) -> str:
        return self.text[max(self.raw.start() - _CONTEXT_CHARS, 0) : self.raw.start()]

    @property
    def after(self) -> str:
        return self.text[self.raw.end() : self.raw.end() + _CONTEXT_CHARS]

    def with_full_stop(self, variants: Variants) -> Variants:
        """Restore an abbreviation's full stop if it also ends the sentence."""
        last = _ONLY_CLOSERS.match(self.after) or opens_sentence(self.after, 0, self.language)
        return fill("{0}.", variants) if last and self[0].endswith(".") else variants


@dataclass(frozen=True)
class Rule:
    pattern: str
    read: Callable[[RuleMatch], Variants]
    """Returning no variants leaves the match to later rules."""
    prefilter: str = ""
    """A short pattern that must occur in the text. It saves compiling and trying the long one."""


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.V1)


def any_of(words: Iterable[str]) -> str:
    """A pattern for the words, longest first."""
    return f"(?:{'|'.join(map(regex.escape, sorted(words, key=len, reverse=True))) or NEVER})"


def applies(conditions: Mapping[str, str], before: str, after: str) -> bool:
    """Whether the `before` and `after` patterns of a table's entry match the text on either side."""
    return bool(
        compiled(f"(?r)(?:{conditions.get('before', '')})").match(before)
        and compiled(conditions.get("after", "")).match(after)
    )
