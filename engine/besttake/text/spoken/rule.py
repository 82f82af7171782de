"""What a rule is, and what it may ask about the place where it matched."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import regex

from besttake.text.languages import Language
from besttake.text.sentences import opens_sentence
from besttake.text.spoken.reading import Reading, fill

TAKEN = "\ufffc"  # stands for each character that an earlier rule has read
# These scripts put no space beside a number or a foreign word, so their letters do not continue one.
JOINED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
LETTER = rf"[[\p{{L}}\p{{M}}]--{JOINED}]"
NEVER = "(?!)"

_CONTEXT_CHARS = 40
_ONLY_MARKS = regex.compile(r"""[\p{Pe}\p{Pf}\p{Pi}"' ]*$""")


@dataclass(frozen=True)
class Place:
    """A rule's match. `text` is the whole text, with nothing marked as taken."""

    match: regex.Match[str]
    text: str
    language: Language

    def __getitem__(self, group: str | int) -> str:
        """What a group matched: nothing, if it took no part or this language's pattern lacks it."""
        known = isinstance(group, int) or group in self.match.re.groupindex
        return (self.match[group] or "") if known else ""

    @property
    def before(self) -> str:
        return self.text[max(self.match.start() - _CONTEXT_CHARS, 0) : self.match.start()]

    @property
    def after(self) -> str:
        return self.text[self.match.end() : self.match.end() + _CONTEXT_CHARS]

    def keeping_stop(self, reading: Reading) -> Reading:
        """Gives back the full stop of a shortened word if it also ends the sentence."""
        last = _ONLY_MARKS.match(self.after) or opens_sentence(self.after, 0, self.language)
        return fill("{0}.", reading) if last and self[0].endswith(".") else reading


@dataclass(frozen=True)
class Rule:
    pattern: str
    read: Callable[[Place], Reading]  # an empty reading leaves the place to later rules
    cue: str = ""  # a short pattern that the text must hold, which saves compiling and trying a long one


@cache
def compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern, regex.V1)


def any_of(words: Iterable[str]) -> str:
    """A pattern for the words, longest first."""
    return f"(?:{'|'.join(map(regex.escape, sorted(words, key=len, reverse=True))) or NEVER})"


def applies(conditions: Mapping[str, str], before: str, after: str) -> bool:
    """Whether the `before` and `after` patterns of a table's entry match on either side of a place."""
    return bool(
        compiled(f"(?r)(?:{conditions.get('before', '')})").match(before)
        and compiled(conditions.get("after", "")).match(after)
    )
